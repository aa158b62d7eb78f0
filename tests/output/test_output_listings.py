"""`report` and `diff`."""

import os
import textwrap
import unicodedata

import pytest
import support
import synthetic
import terminal
from synthetic import sample


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    samples = [
        sample("main parse parse parse read(int)", 40),
        sample("main parse", 10),
        sample("main draw read(int) k:copy", 30),
        sample("", 20, is_broken=True),
    ]
    return synthetic.write(tmp_path_factory.mktemp("calls"), samples)


def rows(text):
    return [line.split(None, 3) for line in text.splitlines()[3:]]


def check(text, expected):
    assert textwrap.dedent(text.split("\n", 2)[2]) == textwrap.dedent(expected).lstrip("\n")


def test_top_functions(calls):
    text = calls.output("report")
    assert text.startswith("cpu-clock: 100.00 ms in 4 samples\n")
    check(
        text,
        """
          Self   Total  Module                Function
        40.00%  70.00%  test.data.so          read(int)
        30.00%  30.00%  [kernel.kallsyms]     copy
        20.00%  20.00%  gone                  gone+0x10
        10.00%  50.00%  test.data.so          parse
         0.00%  80.00%  test.data.so          main
         0.00%  30.00%  test.data.so          draw
        """,
    )


def test_sort_limit_and_weight(calls):
    text = calls.output("report", "--sort", "total", "-n", "1", "--weight", "samples")
    assert rows(text) == [["0.00%", "75.00%", "test.data.so", "main"]]


def test_shares_are_those_of_the_samples(recording, samples):
    whole = sum(one.period for one in samples)
    for own, total, _, name in rows(recording.output("report")):
        stacks = [(synthetic.names(one), one.period / whole) for one in samples]
        assert own == f"{sum(share for stack, share in stacks if stack[-1] == name):.2%}"
        assert total == f"{sum(share for stack, share in stacks if name in stack):.2%}"


def test_tree(calls):
    check(
        calls.output("report", "--tree"),
        """
          Total    Self  Function
        100.00%   0.00%  app
         80.00%   0.00%    main
         50.00%  10.00%      parse
         40.00%  40.00%        read(int)
         30.00%   0.00%      draw
         30.00%   0.00%        read(int)
         30.00%  30.00%          copy
         20.00%   0.00%    [file missing]
         20.00%  20.00%      gone+0x10
        """,
    )
    assert rows(calls.output("report", "--tree", "--min-percent", "45"))[-1][2] == "parse"


@pytest.mark.parametrize("name", ["read(int)", "read"])
def test_callers(calls, name):
    check(
        calls.output("report", "--callers", name),
        """
         Total  Function, then its callers
        70.00%  read(int)
        40.00%    parse
        40.00%      main
        30.00%    draw
        30.00%      main
        """,
    )


def test_callers_of_a_broken_stack_end_in_the_reason(calls):
    assert calls.output("report", "--callers", "gone+0x10").endswith("%    [file missing]\n")


def test_callers_of_a_function_that_is_not_there(calls):
    assert "did you mean 'parse'" in calls.run("report", "--callers", "par", status=1).stderr


def test_each_event_has_its_section(tmp_path):
    recording = synthetic.write(tmp_path, [sample("a"), sample("b", 7, event="page-faults")])
    text = recording.output("report")
    assert "\npage-faults: 7000000 in 1 sample\n" in text
    assert text.count("100.00% 100.00%") == 2


def test_no_samples(tmp_path):
    empty = synthetic.write(tmp_path, [])
    assert empty.output("report", "--tree") == diff(empty, empty) == "No samples.\n"


@pytest.mark.parametrize("options", [[], ["--tree"]])
def test_fitted_to_the_terminal(tmp_path, options):
    names = [f"begin{index}_{'関x' * 60}_end" for index in range(100)]
    recording = synthetic.write(tmp_path, [synthetic.Sample(tuple(names))])
    environment = {**os.environ, "LC_ALL": "C.UTF-8"}
    text = terminal.run("report", "-qi", recording.path, *options, columns=70, env=environment)
    lines = text.splitlines()
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in lines]
    assert max(widths) in (69, 70)
    assert all("begin" in line and line.endswith("_end") for line in lines[4:])
    assert options or len(lines) < 24


def diff(before, after, *options, **rest):
    result = support.perfunwind("diff", before.path, after.path, *options, **rest)
    return result.stdout or result.stderr


def test_diff_is_in_time_and_not_in_shares(tmp_path):
    same = sample("main same", 10)
    before = synthetic.write(tmp_path, [same, sample("main slow", 90), sample("old", 2)], "a.data")
    after = synthetic.write(tmp_path, [sample("new", 5), sample("main slow", 30), same], "b.data")
    text = diff(before, after)
    assert text.startswith("cpu-clock: 102.00 ms before, 45.00 ms after (-57.00 ms)\n")
    check(
        text,
        """
        Self change        Before         After  Function
          -60.00 ms      90.00 ms      30.00 ms  slow
           +5.00 ms       0.00 ms       5.00 ms  new
           -2.00 ms       2.00 ms       0.00 ms  old
        """,
    )
    assert "-60.00 ms     100.00 ms      40.00 ms  main" in diff(before, after, "--sort", "total")
    assert rows(diff(before, after, "--weight", "samples", "--hide", "old|slow")) == [
        ["-1", "1", "0", "app"],
        ["+1", "0", "1", "new"],
    ]


def test_diff_refuses_different_events(tmp_path, calls):
    faults = synthetic.write(tmp_path, [sample("a", event="page-faults")])
    assert "cannot compare cpu-clock with page-faults" in diff(calls, faults, status=1)


def test_hostile_names_stay_text(hostile, calls):
    for text in hostile.output("report"), hostile.output("report", "--tree"), diff(calls, hostile):
        assert all(f" {name}\n" in text for name in synthetic.HOSTILE.values())
        assert text.replace("\n", "").isprintable()
