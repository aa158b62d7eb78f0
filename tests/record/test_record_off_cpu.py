"""Time spent blocked or preempted."""

import os

import pytest
from recording import header, need_permission, record, sample_count
from support import need, parse_script, run, script

ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


@pytest.fixture(autouse=True)
def permission(here):
    need_permission("--off-cpu")


def waited(samples, function, event="off-cpu"):
    return sum(
        header(s).period for s in samples if function in s.chain and header(s).event == event
    )


def test_off_cpu_time_is_charged_to_the_stack_that_blocked(programs):
    nap = float(record("-N", "--off-cpu", programs.sleeper, 1.2).stdout) * 1e9
    samples = script("perf.data", "--no-inline")
    assert waited(samples, "nap") + waited(samples, "nap", "preempted") == pytest.approx(
        nap, rel=0.05
    )
    assert waited(samples, "nap") > 1.19e9
    assert waited(samples, "hang") > 1.19e9
    assert all(sample.chain[0] == "_start" for sample in samples if "nap" in sample.chain)


def test_a_thread_that_is_still_blocked_at_the_end_counts(programs):
    record("-N", "--off-cpu", "--duration", 0.5, programs.sleeper, 100)
    assert waited(script("perf.data", "--no-inline"), "hang") > 0.1e9


def test_being_preempted_is_not_blocking(programs):
    record("-N", "--off-cpu", *ONE_CPU, programs.spin, 0.1, 2)
    samples = script("perf.data", "--no-inline")
    assert waited(samples, "outer", "preempted") > 0.05e9
    assert waited(samples, "inner") == 0


def test_each_of_many_short_waits_is_counted(programs):
    options = ("-N", "--off-cpu", "--call-graph", "dwarf,2048", "-m", "16M")
    result = record(*options, programs.handoff, 2000, 8, 50)
    samples = script("perf.data", "--no-inline")
    total = sum(waited(samples, "wait_for_turn", event) for event in ("off-cpu", "preempted"))
    assert total == pytest.approx(float(result.stdout.split()[1]) * 1e9, rel=0.05)


def test_a_process_that_has_exited_waits_no_more(programs):
    need_permission("-a")
    record("-N", "-a", "-F", 1, "--off-cpu", "sh", "-c", f"{programs.churn} 5; sleep 0.1")
    samples = script("perf.data", "--no-inline", "--comm", "churn")
    assert samples
    assert not any("do_task_dead" in frame.symbol for s in samples for frame in s.frames)


@pytest.mark.parametrize("perf", ["perf", "perf-new"])
def test_perf_reads_the_waits(programs, perf):
    count = sample_count(record("-N", "--off-cpu", programs.sleeper, 0.05))
    samples = parse_script(run(need(perf), "script", "--no-inline").stdout)
    assert len(samples) == count
    assert waited(samples, "nap") == waited(script("perf.data", "--no-inline"), "nap") > 0
