"""What is sampled: tasks, events, rates and stacks."""

import collections
import os
import platform
import re
import signal
import subprocess
import time

import pytest
from recording import (
    RECORD,
    assert_spinning,
    header,
    need_namespaces,
    need_permission,
    plugin,
    record,
    sample_count,
    started,
    wait_until,
)
from support import PERFUNWIND, need, perfunwind, run, script


def test_threads_and_children_are_followed(programs):
    result = perfunwind(
        "record", "sh", "-c", f"{programs.spin} 0.05 2 & {programs.spin} 0.05; wait"
    )
    samples = script("perf.data")
    assert_spinning(samples, 75)
    assert len({header(s).tid for s in samples if "inner" in s.chain}) == 3
    assert sample_count(result) == len(samples)
    times = [header(sample).time for sample in samples]
    assert times == sorted(times)


def assert_names_counted(summary):
    frames = [frame for sample in script("perf.data", "--no-inline") for frame in sample.frames]
    named = sum(frame.symbol != "[unknown]" for frame in frames)
    assert f" {1000 * named // len(frames) / 10}% named frames" in summary
    return {frame.symbol for frame in frames}


def test_the_summary_counts_names_that_are_written_at_exit(programs):
    if platform.machine() != "x86_64":
        pytest.skip("not x86-64")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with started(PERFUNWIND, *RECORD, programs.late_map, **pipes) as recorder:
        wait_until(lambda: os.path.exists("perf.data") and os.path.getsize("perf.data") > 3000)
        path, summary = recorder.communicate()
    try:
        assert "generated" in assert_names_counted(summary)
    finally:
        os.unlink(path.strip())


def test_the_summary_is_true(programs):
    run(need("strip"), "-o", "stripped", programs.spin)
    result = record("--call-graph", "dwarf,16384", "./stripped", 0.05)
    assert assert_names_counted(result.stderr) > {"[unknown]"}
    assert re.search(r"0 lost.*% whole stacks", result.stderr)
    assert f"wrote {os.path.getsize('perf.data') / 1000:.1f} kB" in result.stderr
    assert "next: perfunwind report -i perf.data" in result.stderr


def test_the_default_copy_holds_a_deep_stack_and_a_small_one_says_that_it_does_not(programs):
    record("-N", "-F", 200, programs.spin, 0.05, 1, 20)
    chains = [sample.chain for sample in script("perf.data") if "inner" in sample.chain]
    assert chains and all(c[0] == "_start" and c.count("descend") == 21 for c in chains)
    result = record("-N", "--call-graph", "dwarf,4096", programs.spin, 0.05, 1, 20)
    assert "stack copy exhausted" in result.stderr


@pytest.mark.parametrize("jobs", [1, 3])
def test_no_sample_is_unwound_in_a_later_address_space(programs, here, jobs):
    libraries = [plugin(here / "a.so", "first"), "first", plugin(here / "b.so", "second"), "second"]
    record("-N", "-F", 5000, "--jobs", jobs, programs.loader, 50, 0.0005, "none", *libraries)
    samples = [sample for sample in script("perf.data") if sample.chain[-1:] == ["inner"]]
    assert {header(sample).comm for sample in samples} == {"first", "second"}
    for sample in samples:
        assert (sample.chain[0], sample.chain[-3]) == ("_start", header(sample).comm)


def test_a_running_process_is_recorded_for_as_long_as_a_command_runs(programs):
    with started(programs.spin, 100, 2) as spin:
        wait_until(lambda: len(os.listdir(f"/proc/{spin.pid}/task")) == 2)
        record("-N", "-p", spin.pid, "--", programs.spin, 0.1)
        threads = set(map(int, os.listdir(f"/proc/{spin.pid}/task")))
    samples = script("perf.data")
    assert_spinning(samples, 10)
    assert {(header(s).comm, header(s).tid) for s in samples} == {("spin", t) for t in threads}


def test_one_thread_is_recorded_alone(programs):
    with started(programs.spin, 100, 2) as spin:
        wait_until(lambda: len(os.listdir(f"/proc/{spin.pid}/task")) == 2)
        (tid,) = set(map(int, os.listdir(f"/proc/{spin.pid}/task"))) - {spin.pid}
        record("-N", "-t", tid, "--duration", 0.3)
    samples = script("perf.data")
    assert_spinning(samples, 1)
    assert {header(sample).tid for sample in samples} == {tid}


def test_threads_that_start_while_attaching_are_sampled_exactly_once(programs):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(programs.relay, 100, **pipes) as relay:
        relay.stdout.readline()
        with started(PERFUNWIND, *RECORD, "-N", "-p", relay.pid) as recorder:
            wait_until(lambda: os.path.exists("perf.data"))
            relay.stdin.close()
            assert recorder.wait(120) == 0
    counts = collections.Counter(header(s).tid for s in script("perf.data") if "outer" in s.chain)
    assert len(counts) == 4 and all(25 < count < 80 for count in counts.values()), counts


def test_one_cpu_is_recorded_with_what_was_mapped_on_another(programs):
    need_permission("-a")
    first, *_, last = 2 * sorted(os.sched_getaffinity(0))
    move = f"taskset -c {first} {programs.spin} 0.2 & sleep 0.02; taskset -pc {last} $!; wait"
    record("-N", "-C", last, "--", "sh", "-c", f"({move}) >/dev/null")
    samples = script("perf.data", "--no-inline", "--comm", "spin")
    assert_spinning(
        [s for s in samples if any(str(programs.spin) == f.module for f in s.frames)], 20
    )
    assert {header(sample).cpu for sample in samples} == {last}


def test_tasks_outside_the_pid_namespace_are_left_out(programs):
    need_namespaces()
    need_permission("-a")
    recorder = (PERFUNWIND, *RECORD, "-N", "-a", programs.spin, 0.05)
    with started(programs.spin, 100):
        assert "pid namespace" in run("unshare", "-pf", "--mount-proc", *recorder).stderr
    samples = script("perf.data", "--no-inline")
    assert_spinning(samples, 25)
    assert all(header(sample).tid for sample in samples)
    assert "mount -t proc" in run("unshare", "-pf", *recorder, status=1).stderr


def test_several_events_and_a_fixed_period(programs):
    perfunwind("record", "-N", "-e", "task-clock:u,faults:u", "-c", 2000000, programs.spin, 0.1)
    headers = [header(sample) for sample in script("perf.data")]
    assert {(h.event, h.period) for h in headers} == {("task-clock:u", 2000000)}
    assert 25 < len(headers) < 100
    perfunwind("record", "-N", "-e", "task-clock:u", "-e", "faults:u", programs.spin, 0.02)
    assert {header(s).event for s in script("perf.data")} == {"task-clock:u", "faults:u"}


def test_kernel_frames_are_named(programs):
    need_permission("-e", "cpu-clock:k")
    # Each process lives for less than a period of the default rate.
    perfunwind("record", "-e", "cpu-clock:k", "-F", 10000, programs.churn, 200)
    leaves = [sample.frames[0] for sample in script("perf.data", "--no-inline")]
    assert leaves and {frame.module for frame in leaves} <= {"[kernel.kallsyms]"}
    assert sum(frame.symbol != "[unknown]" for frame in leaves) > len(leaves) / 2


def test_tracepoints_are_recorded_at_every_hit_with_their_fields(programs):
    events = "sched:sched_process_exec,sched:sched_process_fork"
    need_permission("-e", events)
    perfunwind("record", "-N", "-e", events, programs.churn, 5)
    lines = [sample.header for sample in script("perf.data")]
    assert sum(f"filename={programs.churn}" in line for line in lines) == 6
    assert sum("sched_process_fork" in line for line in lines) == 5
    assert run(need("perf"), "script", "-G").stdout.count(f"filename={programs.churn}") == 6


def test_frame_pointer_chains_are_kept_as_recorded(programs):
    result = record("-N", "--call-graph", "fp", programs.spin, 0.03)
    assert f"{sample_count(result)} as recorded" in result.stderr
    assert any(sample.chain[-1:] == ["inner"] for sample in script("perf.data"))


@pytest.mark.parametrize("clock", ["CLOCK_REALTIME", "boottime", "1"])
def test_times_are_on_the_chosen_clock(programs, clock):
    number = {"CLOCK_REALTIME": time.CLOCK_REALTIME, "boottime": time.CLOCK_BOOTTIME}.get(clock, 1)
    before = time.clock_gettime(number)
    record("-N", "-k", clock, programs.spin, 0.02)
    assert before < header(script("perf.data")[0]).time < time.clock_gettime(number)


def test_a_32_bit_personality_does_not_change_the_registers(programs):
    if platform.machine() != "x86_64":
        pytest.skip("not x86-64")
    run(need("linux32"), PERFUNWIND, *RECORD, "-N", programs.spin, 0.05)
    assert_spinning(script("perf.data"), 25)


def test_lost_samples_are_counted_and_written(programs):
    # The recorder is stopped for the rest of the run, so the kernel never gets to tell of them.
    pause = f"kill -STOP $PPID; {programs.spin} 0.1; touch done"
    command = (PERFUNWIND, *RECORD, "-N", "-m", "256K", "sh", "-c", pause)
    with started(*command, stderr=subprocess.PIPE) as recorder:
        wait_until(lambda: os.path.exists("done"))
        recorder.send_signal(signal.SIGCONT)
        summary = recorder.communicate()[1]
    if int(platform.release().split(".")[0]) < 6:
        pytest.skip("the kernel does not count losses")
    lost = int(re.search(r"(\d+) lost", summary)[1])
    assert lost > 25
    assert f"{lost} lost" in perfunwind("script").stderr


def test_ticks_that_the_kernel_merges_are_not_lost(programs):
    options = ("-N", "--call-graph", "fp", "-F", 25000, "-m", "512K")
    assert " 0 lost" in record(*options, programs.spin, 0.05).stderr


def test_a_recording_with_no_samples_says_why():
    assert "hardly ran" in record("-N", "-c", 10**11, "true").stderr
    assert not script("perf.data")
