"""A file that is not the recorded one is never used, and one that is, is never refused."""

import os
import pathlib
import signal
import struct
import subprocess
import time

import pytest
from scenes import (
    PERFS,
    build_id,
    edit_recording,
    pretend_other_machine,
    read,
    record,
    record_command,
    record_without_ids,
    started,
    wait_until,
)
from support import run


def set_time(path, seconds_from_now):
    os.utime(path, (time.time() + seconds_from_now,) * 2)


def let_time_pass():
    """File times move in ticks of the kernel's clock."""
    time.sleep(0.02)


@pytest.mark.parametrize("recorder", [*PERFS, "perfunwind"])
def test_a_rebuilt_program_is_unknown(programs, recorder):
    programs.install("old")
    record("./program", recorder=recorder)
    programs.install("new")
    set_time("program", -100)
    ids = build_id("program"), build_id(programs.get("old"))
    read().assert_unknown("is not the recorded file: its build id is {}, not {}".format(*ids))
    os.unlink("program")
    programs.install("old")
    read().assert_whole()


@pytest.mark.parametrize("recorder", PERFS)
def test_without_an_id_a_later_change_refuses_it(programs, recorder):
    programs.install("old")
    record_without_ids("./program", recorder=recorder)
    read().assert_whole()
    let_time_pass()
    programs.install("new")
    read().assert_unknown("it was modified after the recording")


@pytest.fixture
def recorded(programs):
    """A recording without ids, and the bytes that it has for the program's inode."""
    programs.install("old")
    record_without_ids("./program")
    status = os.stat("program")
    numbers = struct.pack("=IIQ", os.major(status.st_dev), os.minor(status.st_dev), status.st_ino)
    data = pathlib.Path("perf.data").read_bytes()
    if numbers not in data:
        pytest.skip("this file system tells perf another device than it tells stat()")
    return data[data.index(numbers) :][:24]


def test_another_inode_refuses_it(programs, recorded):
    programs.install("new", "other")
    os.rename("other", "program")
    set_time("program", -100)
    read().assert_unknown("it has been replaced since it was mapped")


def test_another_generation_refuses_it(recorded):
    if not any(recorded[16:]) or run("lsattr", "-v", "program", status=None).returncode:
        pytest.skip("this file system has no generations")
    edit_recording(recorded, recorded[:16] + bytes([recorded[16] ^ 1]) + recorded[17:])
    read().assert_unknown("it has been replaced since it was mapped")


def test_generation_0_and_another_device_prove_nothing(recorded):
    unknown = recorded[:16] + bytes(8)
    edit_recording(recorded, unknown)
    read().assert_whole()
    edit_recording(unknown, struct.pack("=IIQQ", 99, 99, 12345, 678))
    read().assert_whole()


def test_another_machines_inodes_prove_nothing(programs, recorded):
    edit_recording(recorded, recorded[:8] + struct.pack("=QQ", 12345, 678))
    pretend_other_machine()
    read().assert_whole()
    programs.install("new", "program", "-static")
    set_time("program", -100)
    read().assert_unknown("its segments differ")


def test_times_that_prove_nothing(programs):
    programs.install("old")
    set_time("program", 1000)
    record_without_ids("./program")
    read().assert_whole()

    programs.install("old")
    record_without_ids("./program")
    let_time_pass()
    os.chmod("program", 0o700)
    os.link("program", "link")
    read().assert_whole()
    os.utime("perf.data", (int(os.stat("program").st_mtime),) * 2)  # As scp -p rounds it.
    read().assert_whole()


@pytest.mark.parametrize("recorder", PERFS)
@pytest.mark.parametrize("then", ["true", "./program"])
def test_a_program_rebuilt_during_the_recording(programs, recorder, then):
    """perf 6.1 lists the id that the file has at the end."""
    programs.install("old")
    rebuild = f"cp {programs.get('new')} other; mv other program"
    record("sh", "-c", f"./program; sleep 0.02; {rebuild}; {then}", recorder=recorder, options=())
    samples = [sample for sample in read().samples if sample.header.startswith("program")]
    first = [s for s in samples if s.header.split()[1] == samples[0].header.split()[1]]
    assert first and not any("new_inner" in sample.chain for sample in first)
    assert ("new_inner" in read().names()) == (then != "true")
    programs.install("old", "copies/program")
    read("--binary-dir", "copies").assert_whole()


def test_a_link_in_the_cache_that_was_overwritten(programs):
    """perf makes a hard link, so `cp` onto the program changes the cached file too."""
    programs.install("old")
    record("./program", options=())
    programs.install("new")
    assert "new_inner" not in read().names()


def assert_vdso_is_unwound(reading):
    inside = [s for s in reading.samples if s.frames and s.frames[0].module == "[vdso]"]
    # On i386 the dynamic linker's system calls go through it too, and its start may have no name.
    roots = {s.chain[0] for s in inside if "/ld-linux" not in s.frames[-1].module}
    assert roots == {"_start"}, reading.messages


@pytest.mark.parametrize("recorder", [*PERFS, "perfunwind"])
@pytest.mark.parametrize("flags", [(), ("-m32",)])
def test_this_kernels_vdso(programs, recorder, flags):
    programs.install("old", "program", *flags)
    record("./program", "vdso", recorder=recorder)
    assert_vdso_is_unwound(read())


def test_another_kernels_vdso(programs):
    programs.install("old")
    record("./program", "vdso", options=())
    (cached,) = pathlib.Path(".debug/[vdso]").glob("*/vdso")
    os.mkdir("copies")
    known = bytes.fromhex(build_id(cached))
    pathlib.Path("copies/any").write_bytes(cached.read_bytes().replace(known, known[::-1]))
    edit_recording(known, known[::-1])
    read().assert_unknown("64-bit vdso is not here", "[vdso]")
    assert_vdso_is_unwound(read("--binary-dir", "copies"))

    record_without_ids("./program", "vdso")
    pretend_other_machine()
    read().assert_unknown("64-bit vdso is not here", "[vdso]")
    reading = read("--binary-dir", "copies")
    assert_vdso_is_unwound(reading)
    assert "trusting copies/any to be [vdso]" in reading.messages


def kernel_names(reading):
    names = reading.names("[kernel")
    if not names or "hides its addresses" in reading.messages:
        pytest.skip("this user cannot see the kernel")
    return names


def test_another_kernels_kallsyms(programs):
    programs.install("old")
    record("./program", "kernel")
    right = read()
    assert any("getppid" in name for name in kernel_names(right))
    pretend_other_machine()
    read().assert_unknown("is not of the running kernel", "[kernel")

    with open("/proc/kallsyms") as source, open("moved", "w") as moved:
        for address, rest in (line.split(" ", 1) for line in source):
            moved.write(f"{max(int(address, 16) - 0x200000, 0):016x} {rest}")
    reading = read("--kallsyms", "moved")
    assert kernel_names(reading) == kernel_names(right)
    assert "trusting moved" in reading.messages


def test_a_killed_perf_still_has_this_kernel(programs):
    programs.install("old")
    record("true")
    command = ("sh", "-c", "./program vdso kernel vdso kernel; echo; read line")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(
        *record_command("perf", "-N", "-m", "16", event="cpu-clock"), *command, **pipes
    ) as perf:
        perf.stdout.readline()
        wait_until(lambda: "[vdso]" in read(status=None).text)
        perf.send_signal(signal.SIGKILL)
    assert_vdso_is_unwound(read())
    assert "not of the running kernel" not in read().messages

    os.utime("perf.data", (1, 1))
    read().assert_unknown("64-bit vdso is not here", "[vdso]")
