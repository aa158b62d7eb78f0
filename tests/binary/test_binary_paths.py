"""Paths and binaries are untrusted: none blocks, leaves --symfs, or costs more than its frames."""

import os
import pathlib
import random
import socket
import struct
import subprocess
import threading

import pytest
from scenes import Reading, build_id, read, record, record_without_ids, started, wait_until
from support import PERFUNWIND, perfunwind


@pytest.fixture
def gone(programs):
    programs.install("old")
    record_without_ids("./program")
    os.rename("program", "moved")


def bind_socket(path):
    with socket.socket(socket.AF_UNIX) as made:
        made.bind(path)


def test_only_regular_files_are_opened(gone):
    for make, remove in (os.mkfifo, os.unlink), (bind_socket, os.unlink), (os.mkdir, os.rmdir):
        make("program")
        read("--binary-dir", ".", timeout=60).assert_unknown("program: Not a regular file")
        remove("program")
    for target in "/dev/zero", "/proc/self/status":
        os.symlink(target, "program")
        read().assert_unknown("program: Not a regular file")
        os.unlink("program")


def test_a_fifo_is_not_even_opened(gone):
    """A writer's open() would return if we opened the other end, however briefly."""
    os.mkfifo("program")
    writer = threading.Thread(target=lambda: open("program", "wb").close())
    writer.start()
    read()
    is_waiting = writer.is_alive()
    open("program", "rb").close()
    assert is_waiting


def test_links_stay_inside_symfs(gone, programs, here):
    inside = pathlib.Path(f"root{here}")
    inside.mkdir(parents=True)
    for target in here / "moved", "../" * 30 + f"{here}/moved":
        (inside / "program").symlink_to(target)
        read("--symfs", "root").assert_unknown("No such file")
        programs.install("old", inside / "moved")
        assert "old_inner" in read("--symfs", "root").names()
        (inside / "program").unlink()
        (inside / "moved").unlink()
    (inside / "program").symlink_to("program")
    read("--symfs", "root").assert_unknown("Too many levels")


def test_dots_stay_inside_symfs_and_an_archive(gone, programs, here):
    path = pathlib.Path("perf.data")
    recorded = f"{here}/program".encode()
    path.write_bytes(path.read_bytes().replace(recorded, b"/../program".rjust(len(recorded), b"/")))
    os.mkdir("root")
    programs.install("old")
    read("--symfs", "root").assert_unknown("No such file")
    os.rename("program", "root/program")
    assert "old_inner" in read("--symfs", "root").names()
    perfunwind("archive", "--symfs", "root", "-o", "archive")
    assert os.path.exists("archive/program") and not os.path.exists("program")


def test_the_cache_stays_inside_symfs(programs, here):
    programs.install("old")
    record("./program", recorder="perfunwind", options=("--raw",))
    os.unlink("program")
    os.rename(".debug", "cache")
    os.mkdir("root")
    os.symlink(here / "cache", "root/.debug")
    read("--symfs", "root").assert_unknown(build_id(programs.get("old")))


def test_a_damaged_binary_costs_only_its_own_frames(gone):
    sound = pathlib.Path("moved").read_bytes()
    copy = pathlib.Path("copies/program")
    copy.parent.mkdir()

    def others(damaged):
        copy.write_bytes(damaged)
        read("--binary-dir", "copies", "--lines", "--inline")
        leaves = [sample.frames[0] for sample in read("--binary-dir", "copies").samples]
        return len(leaves), [frame for frame in leaves if "/program" not in frame.module]

    expected = others(sound)
    generator = random.Random(7)
    (sections_at,) = struct.unpack_from("=Q", sound, 40)
    for size in 0, 3, 63, 64, 1000, len(sound) // 2, len(sound) - 1:
        assert others(sound[:size]) == expected
    for start, end in [(16, 64), (64, 1024), (sections_at, len(sound)), (0, len(sound))] * 2:
        damaged = bytearray(sound)
        for _ in range((end - start) // 40 + 1):
            damaged[generator.randrange(start, end)] = generator.choice([0, 1, 0x7F, 0x80, 0xFF])
        assert others(damaged) == expected


def test_what_is_not_elf_is_named(programs):
    programs.install("old")
    record("./program")
    pathlib.Path("program").write_text("#!/bin/sh\n")
    read().assert_unknown("program is not a sound ELF file")


def has_opened(process, path):
    folder = pathlib.Path(f"/proc/{process.pid}/fd")
    return any(os.path.realpath(link) == str(path) for link in folder.iterdir())


def test_a_binary_truncated_while_a_pipe_is_read(programs, here):
    programs.install("old", "program", "-static")
    options = ("-N", "-m", "16")
    command = ("./program", "", "", "", "", "vdso", "kernel")
    stream = record(*command, options=options, output="-", text=False).stdout
    count = len(read(recording="-", input=stream, text=False).text.decode().split("\n\n"))
    with open("out", "w") as output:
        pipes = {"stdin": subprocess.PIPE, "stdout": output, "stderr": subprocess.PIPE}
        with started(PERFUNWIND, "script", "-i", "-", **pipes) as reader:
            reader.stdin.write(stream[: len(stream) // 2])
            reader.stdin.flush()
            wait_until(lambda: has_opened(reader, here / "program"))
            os.truncate("program", 0)
            messages = reader.communicate(stream[len(stream) // 2 :])[1].decode()
    assert reader.returncode == 0, messages
    assert len(Reading((here / "out").read_text(), messages).samples) == count - 1
