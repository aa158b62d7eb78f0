"""Choosing samples and frames."""

import dataclasses
import re

import pytest
import support
import synthetic
from synthetic import sample

CHOICES = {
    "--pid 200": lambda index, one: one.pid == 200,
    "--pid 7,100": lambda index, one: one.pid == 100,
    "--tid 101 --tid 200": lambda index, one: one.tid in (101, 200),
    "--comm t10,t101,t2000": lambda index, one: one.comm == "t101",
    "--pid 100 --comm t100,t200": lambda index, one: one.tid == 100,
    "--time 5.01,5.020000000": lambda index, one: 10 <= index <= 20,
    "--time 5.3,": lambda index, one: index >= 300,
    "--time ,5.0019": lambda index, one: index <= 1,
    "--event cpu-clock": lambda index, one: True,
}


@pytest.mark.parametrize("options", CHOICES)
def test_samples(recording, samples, options):
    chosen = [one for index, one in enumerate(samples) if CHOICES[options](index, one)]
    assert recording.folded(*options.split()) == synthetic.expected_folded(chosen)
    assert len(support.parse_script(recording.output("script", *options.split()))) == len(chosen)
    assert f" in {len(chosen)} samples\n" in recording.output("report", *options.split())
    exported = dataclasses.replace(recording, path=recording.export("x.data", *options.split()))
    assert sum(exported.folded("--weight", "samples").values()) == len(chosen)


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ("--hide ^f[1-3]$", r"f[04-9]|f\d\d|sys.|gone.*"),
        ("--only ^f1 --only sys|gone", r"f1\d?|sys.|gone.*"),
        ("--only ^f|^g --hide 1$ --hide 2$", r"f[03-9]|f10|gone.*"),
    ],
)
def test_frames(recording, samples, options, pattern):
    def shown(one):
        return tuple(x for x in one.stack if re.fullmatch(pattern, x.removeprefix("k:")))

    expected = [dataclasses.replace(one, stack=shown(one)) for one in samples]
    assert recording.folded(*options.split()) == synthetic.expected_folded(expected)


@pytest.mark.parametrize(
    ("hidden", "stack"),
    [("leaf", "outer;middle"), ("middle", "outer;leaf"), ("outer", "middle;leaf")],
)
def test_inlined_frames_are_hidden_one_by_one(inlined, hidden, stack):
    assert inlined.folded("--hide", hidden)[f"app;plain;{stack}"] == 3_000_000


def test_a_cut_stack_is_not_taken_for_a_whole_one(tmp_path):
    recording = synthetic.write(tmp_path, [sample("a b k:c"), sample("a b")])
    expected = {"app;[too many frames];b;c": 1_000_000, "app;a;b": 1_000_000}
    assert recording.folded("--max-stack", "2") == expected


def test_a_name_with_a_comma(tmp_path):
    recording = synthetic.write(tmp_path, [sample("a", comm="x,y"), sample("b", comm="z")])
    assert list(recording.folded("--comm", "x,y")) == ["x,y;a"]


def test_an_event_that_is_not_there(recording):
    message = recording.run("script", "--event", "cycles", status=1).stderr
    assert "no event 'cycles', only: cpu-clock" in message


def waits(tmp_path, *events):
    samples = [sample(f"run_{i}", 3, event=event) for i, event in enumerate(events)]
    return synthetic.write(tmp_path, [*samples, sample("wait", 50, event="offcpu-time")])


def test_wall_counts_the_time_on_the_cpu_once(tmp_path):
    recording = waits(tmp_path, "page-faults", "cycles", "cpu-clock")
    assert recording.folded("--wall") == {"app;run_2": 3_000_000, "app;wait": 50_000_000}


def test_wall_tells_the_time_by_the_frequency_of_cycles(tmp_path):
    assert waits(tmp_path, "cycles").folded("--wall")["app;run_0"] == 1_000_000


def test_wall_needs_both_times(tmp_path, recording):
    assert "--off-cpu" in recording.run("report", "--wall", status=1).stderr
    assert "cpu-clock" in waits(tmp_path, "page-faults").run("report", "--wall", status=1).stderr


def test_wall_of_our_own_recording(program, tmp_path):
    options = ["--off-cpu", "-e", "cpu-clock", "-o", tmp_path / "wall.folded"]
    environment = {"HOME": str(tmp_path)}
    result = support.perfunwind("record", *options, program, status=None, env=environment)
    if result.returncode and "perf_event_paranoid" in result.stderr:
        pytest.skip("sampling the kernel is not permitted")
    recording = synthetic.Recording(tmp_path / "wall.data", program, [])
    stacks = synthetic.parse_folded((tmp_path / "wall.folded").read_text())
    periods = recording.output("script", "-F", "period").split()
    assert stacks == recording.folded("--wall")
    assert sum(stacks.values()) == sum(map(int, periods))
    assert sum(weight for stack, weight in stacks.items() if ";nap;" in stack) > 150_000_000
    assert any(stack.endswith(";outer;inner") for stack in stacks)
