"""A recording that is cut, killed or damaged gives what it can, and the right exit status."""

import gzip
import os
import resource
import signal
import subprocess
import time

import pytest
import support
from texts import is_sanitized, microseconds

import perfdata as pd
from perfdata import Event, Recording

RECORDING = Recording(Event("my-event"))
SAMPLES = [RECORDING.sample(1000 * number) for number in range(1, 10)]
FIFTH = len(RECORDING.file_start(0)) + 4 * len(SAMPLES[0])


@pytest.mark.parametrize("extra", [0, 3, 20])
@pytest.mark.parametrize("is_killed", [False, True])
def test_cut_or_killed_file(script, is_killed, extra):
    whole = RECORDING.file_start(0) + b"".join(SAMPLES) if is_killed else RECORDING.file(SAMPLES)
    result = script(whole[: FIFTH + extra])
    assert microseconds(result.stdout) == [1, 2, 3, 4]
    assert " cpu-clock: " in result.stdout
    assert f"cut short: its last whole record ends at offset {FIFTH}\n" in result.stderr


def test_file_cut_among_its_features(script):
    result = script(RECORDING.file(SAMPLES)[:-30])
    assert len(microseconds(result.stdout)) == len(SAMPLES) and "cut short" in result.stderr


@pytest.mark.parametrize("pack", [lambda data: gzip.compress(data, 0), pd.stored_zstd])
@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_cut_inside_compression(script, mode, pack):
    data = pack(getattr(RECORDING, mode)([RECORDING.sample(1000 * n) for n in range(1, 200)]))
    result = script(data[: len(data) // 2])
    times = microseconds(result.stdout)
    assert len(times) > 50 and times == [*range(1, len(times) + 1)] and "cut short" in result.stderr


def test_a_real_perf_that_is_killed(tmp_path):
    support.perf_record(tmp_path / "probe", "true")
    path = tmp_path / "perf.data"
    command = ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "--call-graph", "dwarf"]
    with subprocess.Popen([*command, "-o", path, "cksum", "/dev/zero"], process_group=0) as perf:
        while perf.poll() is None and not (path.exists() and path.stat().st_size > 200_000):
            time.sleep(0.02)
        os.killpg(perf.pid, signal.SIGKILL)
    result = support.perfunwind("script", "-i", path, "-F", "comm,event")
    assert result.stdout.count("cksum cpu-clock") > 5 and "cut short" in result.stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (bytes(len(SAMPLES[0])), "no record has type 0 and size 0"),
        (RECORDING.record(9, bytes(8)), "too short"),
        (RECORDING.record(81, b"no zstd at all"), "bad zstd data"),
        (RECORDING.record(83, RECORDING.words(99, 0)), "bad compressed record"),
        (RECORDING.pack("IHH", 9, 2, 60000), "runs past the end of the data"),
    ],
    ids=range(5),
)
def test_damage_in_the_middle(script, damage, cause):
    result = script(RECORDING.file([*SAMPLES[:4], damage, *SAMPLES[4:]]), status=1)
    assert microseconds(result.stdout) == [1, 2, 3, 4]
    assert f"damaged at offset {FIFTH}: " in result.stderr and cause in result.stderr


def test_damage_inside_one_sample_costs_only_that_one(script):
    damaged = SAMPLES[4][:40] + RECORDING.words(1 << 60) + SAMPLES[4][48:]
    result = script(RECORDING.file([*SAMPLES[:4], damaged, *SAMPLES[5:]]), status=1)
    assert microseconds(result.stdout) == [1, 2, 3, 4, 6, 7, 8, 9]
    assert f"damaged at offset {FIFTH}: " in result.stderr


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_a_wrong_checksum_is_damage(script, mode):
    data = gzip.compress(getattr(RECORDING, mode)(SAMPLES))
    result = script(data[:-8] + bytes(8), status=1)
    assert len(microseconds(result.stdout)) == len(SAMPLES) and "bad gzip data" in result.stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"#!/bin/sh\necho hello\n", "not a perf.data file"),
        (gzip.compress(b"only some text, packed"), "not a perf.data file"),
        (b"PERFFILE" + bytes(200), "version 1"),
        (RECORDING.file(SAMPLES)[:50], "ends inside its header"),
        (RECORDING.file(SAMPLES)[:150], "ends before its list of events"),
        (RECORDING.pipe([])[:16], "has no events"),
    ],
    ids=range(7),
)
def test_what_is_no_recording(script, data, cause):
    assert cause in script(data, status=1).stderr


def test_missing_file_and_wrong_directories(tmp_path):
    def complaint(path):
        return support.perfunwind("script", "-i", path, status=1).stderr

    assert "No such file" in complaint(tmp_path / "absent")
    assert "holds no recording" in complaint(tmp_path)
    os.mkfifo(tmp_path / "data")
    assert "not a regular file" in complaint(tmp_path)


def test_a_decompression_bomb_is_refused(script):
    def repeated(byte):
        return (0x1FFF0 << 3 | 2).to_bytes(3, "little") + byte

    start = RECORDING.pipe([SAMPLES[0], RECORDING.record(71, RECORDING.words(1 << 50, 0, 0, 0, 0))])
    result = script(pd.stored_zstd(start) + repeated(b"\0") * 100_000, status=1)
    assert microseconds(result.stdout) == [1] and "expands to more than" in result.stderr


COMMANDS = {
    "script": ["script"],
    "report": ["report"],
    **{name: ["export", "--format", name] for name in ("folded", "perf", "pprof")},
}


@pytest.mark.parametrize("command", COMMANDS)
def test_full_disk(with_stacks, command):
    path, options = with_stacks
    with open("/dev/full", "w") as full:
        result = support.perfunwind(*COMMANDS[command], "-i", path, *options, stdout=full, status=1)
    assert "No space left" in result.stderr


def test_no_room_to_store_a_pipe(with_stacks):
    result = support.perfunwind(
        *("script", "-i", "-"),
        input=with_stacks[0].read_bytes(),
        text=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        status=1,
    )
    assert b"cannot write a temporary file" in result.stderr


@pytest.mark.parametrize("command", ["script", "folded", "perf"])
def test_a_failed_allocation_never_changes_the_result(tmp_path, with_stacks, command):
    if is_sanitized():
        pytest.skip("the sanitizers have their own allocator")
    source = support.TESTDATA / "perfdata" / "scarce.c"
    library = support.build(tmp_path / "scarce.so", "-shared", "-fPIC", source)
    path, options = with_stacks

    def run(**more):
        arguments = *COMMANDS[command], "-q", "--jobs", 1, "-i", path, *options
        environment = os.environ | {"LD_PRELOAD": str(library)} | more
        return support.perfunwind(*arguments, env=environment, status=None, text=False)

    right = run()
    count = int(right.stderr.split()[-1])
    results = {n: run(FAIL_AT=str(n)) for n in range(1, count, count // 60 + 1)}
    # Capstone crashes if one of its own fails, so not every failure has a message.
    assert [
        n for n, end in results.items() if not end.returncode and end.stdout != right.stdout
    ] == []
    assert (
        sum(result.returncode == 1 and b"memory" in result.stderr for result in results.values())
        > 20
    )
