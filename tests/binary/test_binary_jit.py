"""Perf maps and jitdumps, of a small runtime of our own and of real ones."""

import contextlib
import os
import pathlib
import random
import re
import struct
import subprocess
import time

import pytest
from scenes import (
    NOBODY,
    PERFS,
    Reading,
    need_root,
    read,
    record,
    record_command,
    started,
    wait_until,
)
from support import PERFUNWIND, need, run

BOTH = {("jit first", "first"), ("jit second", "second")}
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def calls(reading):
    """Each JIT function with the C function that it called, once their stacks are checked."""
    chains = [s.chain for s in reading.samples if s.chain[-1:] in (["first"], ["second"])]
    assert chains
    for chain in chains:
        assert (chain[0], *chain[-4:-2]) == ("_start", "main", "run"), chain
    return {tuple(chain[-2:]) for chain in chains}


@pytest.fixture
def map_of():
    """Gives the path of a process's perf map, and removes it afterwards."""
    paths = []

    def path_of(pid):
        paths.append(pathlib.Path(f"/tmp/perf-{int(pid)}.map"))
        return paths[-1]

    yield path_of
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.fixture
def perf_map(programs, map_of):
    return map_of(record(programs.runtime, "map", "pointer").stdout)


@pytest.mark.parametrize("recorder", [*PERFS, "perfunwind"])
def test_a_perf_map(programs, map_of, recorder):
    path = map_of(record(programs.runtime, "map", "pointer", recorder=recorder).stdout)
    assert calls(read()) == BOTH
    os.mkdir("copies")
    pathlib.Path("copies", path.name).write_text(path.read_text())
    path.unlink()
    assert calls(read()) == {("[unknown]", "first"), ("[unknown]", "second")}
    assert calls(read("--binary-dir", "copies")) == BOTH


def test_later_lines_win(perf_map):
    first, second = (int(line.split()[0], 16) for line in perf_map.read_text().splitlines())
    with perf_map.open("a") as lines:
        lines.write(f"{first - 0x10000:x} 20000 wide\n{second + 4:x} 4 narrow\n{first:x} 0 empty\n")
    assert calls(read()) == {("wide", "first"), ("narrow", "second")}


def test_ways_to_write_a_perf_map(perf_map):
    text = perf_map.read_text()
    for variant in (
        text.replace("\n", "\r\n"),
        text.rstrip(),
        "\ufeff" + text,
        re.sub(r"(?m)^(\w+) (\w+)", r"0x0000\1 0x\2", text),
        re.sub(r"(?m)^(\w+) (\w+) ", lambda m: f"{m[1].upper()}\t{m[2]}  ", text),
        f"\n# garbled\n12\n{'f' * 40} 1 x\n{text}ffffffffffffffff ffffffffffffffff last\n",
        "1 1 " + "long" * (2 << 20) + "\n" + text,
    ):
        perf_map.write_text(variant, encoding="utf-8")
        assert calls(read()) == BOTH, variant[:200]


def test_owners_in_a_shared_folder(perf_map, here):
    need_root()
    os.chown(perf_map, NOBODY, -1)
    assert "jit first" not in read().text and "--force accepts it" in read().messages
    assert calls(read("--force")) == BOTH
    os.chown("perf.data", NOBODY, -1)
    assert calls(read()) == BOTH

    os.chown("perf.data", 0, -1)
    (here / "roots").write_text(perf_map.read_text())
    perf_map.unlink()
    perf_map.symlink_to(here / "roots")
    assert calls(read()) == BOTH
    os.lchown(perf_map, NOBODY, -1)
    assert "jit first" not in read().text


def test_the_owner_of_a_jitdump(programs, here):
    need_root()
    here.chmod(0o777)
    path = f"jit-{int(record(programs.runtime, 'dump').stdout)}.dump"
    os.chown(path, NOBODY, -1)
    assert "jit first" not in read().text and "--force accepts it" in read().messages
    assert calls(read("--force")) == BOTH
    os.mkdir("private", 0o755)
    os.rename(path, f"private/{path}")
    assert calls(read("--binary-dir", "private")) == BOTH


def test_a_capture_trusts_the_profiled_user(programs, map_of):
    need_root()
    drop = (need("setpriv"), f"--reuid={NOBODY}")
    with open(programs.runtime) as program:
        command = (*drop, f"/proc/self/fd/{program.fileno()}", "map", "pointer")
        result = record(*command, recorder="perfunwind", pass_fds=[program.fileno()])
    assert map_of(result.stdout).stat().st_uid == NOBODY
    assert "--force" not in result.stderr


def test_a_fifo_for_a_perf_map(perf_map):
    perf_map.unlink()
    os.mkfifo(perf_map)
    assert "jit first" not in read(timeout=60).text


@pytest.mark.parametrize(
    ("recorder", "clock"),
    [(perf, clock) for perf in PERFS for clock in ((), ("-k", "1"))] + [("perfunwind", ())],
)
def test_a_jitdumps_tables_and_reused_addresses(programs, recorder, clock):
    record(programs.runtime, "dump", "blank", "reuse", recorder=recorder, options=("-N", *clock))
    assert calls(read()) == BOTH
    assert "script.js:42" in read("--lines").text


def test_moved_code(programs):
    record(programs.runtime, "dump", "blank", "move")
    assert calls(read()) == {("jit first", "first"), ("jit first", "second")}


def test_the_output_of_perf_inject(programs):
    record(programs.runtime, "dump", "reuse", options=("-N", "-k", "1"))
    if run("perf", "inject", "--jit", "-i", "perf.data", "-o", "out", status=None).returncode:
        pytest.skip("this perf cannot inject JIT code")
    samples = read(recording="out").samples
    assert BOTH <= {tuple(sample.chain[-2:]) for sample in samples}


def test_a_damaged_jitdump(programs):
    path = pathlib.Path(f"jit-{int(record(programs.runtime, 'dump').stdout)}.dump")
    sound = path.read_bytes()
    count = len(read().samples)
    path.write_bytes(sound[:-1])
    assert "jit first" in read().text and "jit second" not in read().text
    path.write_bytes(sound + bytes(16))
    assert calls(read()) == BOTH and f"only up to byte {len(sound)}" in read().messages
    generator = random.Random(4)
    for _ in range(15):
        damaged = bytearray(sound)
        for _ in range(4):
            damaged[generator.randrange(len(sound))] = generator.choice([0, 1, 0x7F, 0xFF])
        path.write_bytes(damaged)
        assert read("--lines").text.count("\n\n") == count


def step(process):
    process.stdin.write(b"\n")
    process.stdin.flush()


@contextlib.contextmanager
def attached(pid, *arguments, output="perf.data", **options):
    """perf, from when it samples a running process until that ends."""
    record("true")
    (control, commands), (answers, acknowledgement) = os.pipe(), os.pipe()
    arguments += ("-p", pid, "-N", "--control", f"fd:{control},{acknowledgement}")
    command = record_command("perf", *arguments, output=output)
    with started(*command, pass_fds=[control, acknowledgement], **options) as perf:
        os.close(acknowledgement)
        os.write(commands, b"enable\n")
        assert os.read(answers, 16).startswith(b"ack")
        yield perf
        assert perf.wait(60) == 0
    for end in control, commands, answers:
        os.close(end)


def test_a_running_process_on_perfs_own_clock(programs):
    """Code that later took the address is not blamed for the samples."""
    with started(programs.runtime, "dump", "reuse", "pause", **PIPES) as runtime:
        with attached(int(runtime.stdout.readline())):
            runtime.communicate(b"\n\n\n")
    samples = [s for s in read().samples if s.chain[-1:] in (["first"], ["second"])]
    (dump,) = pathlib.Path().glob("jit-*.dump")
    data = dump.read_bytes()
    loaded_at = struct.unpack_from("=Q", data, data.index(b"jit second") - 48)[0] / 1e9
    for sample in samples:
        seconds = float(re.search(r" ([\d.]+):", sample.header)[1])
        if (seconds > loaded_at) != (sample.chain[-1] == "second"):
            pytest.skip("perf's clock has drifted from the monotonic one")
    assert calls(read()) == BOTH


def test_files_grow_while_a_pipe_is_read(programs, map_of, here):
    with started(programs.runtime, "map", "pointer", "pause", **PIPES) as runtime:
        path = map_of(runtime.stdout.readline())
        with attached(runtime.pid, "-m", "64", output="-", stdout=subprocess.PIPE) as perf:
            pipes = {"stdin": perf.stdout, "stdout": (here / "out").open("w")}
            with (
                started(PERFUNWIND, "script", "--no-inline", "-i", "-", **pipes) as reader,
                pipes["stdout"],
            ):
                step(runtime)
                time.sleep(0.3)
                runtime.communicate(b"\n\n")
                assert reader.wait(60) == 0
    assert path.exists()
    assert calls(Reading((here / "out").read_text(), "")) == BOTH


@pytest.mark.parametrize("arguments", [("map",), ("dump", "buffered")])
def test_a_capture_reads_code_that_no_file_has(programs, map_of, arguments):
    record("true")
    command = (*record_command("perfunwind", "-N"), programs.runtime, "pause", *arguments)
    with started(*command, **PIPES) as recorder:
        map_of(recorder.stdout.readline())
        step(recorder)
        step(recorder)
        wait_until(lambda: " second+" in read(status=None).text)
        recorder.communicate(b"\n")
    assert calls(read()) == BOTH


def test_a_process_in_a_container_of_its_own(programs):
    """It has another pid for itself, and another /tmp."""
    need_root()
    enter = (need("unshare"), "--mount", "--pid", "--fork", "--kill-child", "sh", "-c")
    if run(*enter, "mount -t tmpfs none /tmp", status=None).returncode:
        pytest.skip("cannot make namespaces")
    inside = f"exec 3<{programs.runtime}; mount -t tmpfs none /tmp; cp /proc/self/fd/3 /tmp/runtime"
    with started(*enter, f"{inside}; exec /tmp/runtime map pause", **PIPES) as outside:
        assert int(outside.stdout.readline()) == 1
        pid = int(pathlib.Path(f"/proc/{outside.pid}/task/{outside.pid}/children").read_text())
        recorder = record_command("perfunwind", "-p", pid)
        with started(*recorder) as recorder:
            step(outside)
            step(outside)
            wait_until(lambda: " second+" in read(status=None).text)
            recorder.terminate()
            recorder.wait()
        assert ("jit second", "second") in calls(read())


def share_of_whole(reading, name):
    chains = [s.chain for s in reading.samples if any(name in symbol for symbol in s.chain)]
    assert len(chains) > 10
    return sum(bool(re.search("^_start|clone", chain[0])) for chain in chains) / len(chains)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(map_of, flag):
    code = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } fib(33); process.pid"
    options = ("-N", "-F", "999", "--call-graph", "dwarf,16384")
    map_of(record(need("node"), flag, "-p", code, options=options).stdout)
    assert share_of_whole(read(), "fib") > 0.9


def test_python(map_of):
    python = need("python3.13")
    probe = "import sysconfig; assert sysconfig.get_config_var('PY_HAVE_PERF_TRAMPOLINE')"
    if run(python, "-c", probe, status=None).returncode:
        pytest.skip("no Python 3.13 with trampolines")
    code = (
        "import os\ndef total(): return sum(i for i in range(10**6))\ntotal(); print(os.getpid())"
    )
    pid = int(record(python, "-S", "-X", "perf_jit", "-c", code, recorder="perfunwind").stdout)
    reading = read()
    os.unlink(f"/tmp/jit-{pid}.dump")
    assert share_of_whole(reading, "py::total") > 0.9
