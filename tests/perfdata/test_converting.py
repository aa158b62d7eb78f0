"""`export --format perf` writes what perf and perfunwind both read, and loses no frame."""

import collections
import json
import lzma
import re

import pytest
import support
from support import perfunwind
from texts import chains

import perfdata as pd
from perfdata import Event, Recording


def convert(source, folder, *options):
    perfunwind("export", "-i", source, "-o", folder / "out.data", *options)
    return folder / "out.data"


def test_every_output_is_the_same_afterwards(tmp_path, with_stacks):
    path, options = with_stacks
    converted = convert(path, tmp_path, *options)
    assert converted.stat().st_size < path.stat().st_size / 5
    for command in ["script"], ["export", "--format", "folded"]:
        before, after = (perfunwind(*command, "-i", file, *options) for file in (path, converted))
        assert after.stdout == before.stdout != ""
        assert after.stderr.splitlines()[-1] == before.stderr.splitlines()[-1]


def test_through_a_pipe_and_twice(with_stacks):
    path, options = with_stacks
    data = path.read_bytes()
    for _ in range(2):
        data = perfunwind("export", "--format=perf", "-i-", *options, input=data, text=False).stdout
    after = perfunwind("script", "-i-", *options, input=data, text=False).stdout
    assert after == perfunwind("script", "-i", path, *options, text=False).stdout


@pytest.mark.parametrize("mode", ["file", "pipe"])
def test_perf_reports_our_stacks(tmp_path, with_stacks, mode):
    path, options = with_stacks
    converted = convert(path, tmp_path, *options)
    if mode == "pipe":
        piped = perfunwind("export", "--format=perf", "-i", path, *options, text=False)
        converted.write_bytes(piped.stdout)
    layout = "--stdio --no-children --no-inline -s comm -g folded,0,caller,function,count".split()
    with converted.open() as file:
        name = "-" if mode == "pipe" else converted
        text = support.run(
            support.need("perf"), "report", "-i", name, *layout, *options, stdin=file
        )

    source = (support.TESTDATA / "arch" / "calls.c").read_text()
    functions = set(re.findall(r"^\w.* (\w+)\(", source, re.MULTILINE))

    def own_functions(names):
        return tuple(name for name in names if name in functions)

    theirs = collections.Counter()
    for count, names in re.findall(r"^(\d+) (.*)", text.stdout, re.MULTILINE):
        theirs[own_functions(names.split(";"))] += int(count)
    samples = support.script(path, "--no-inline", *options)
    assert theirs == collections.Counter(own_functions(sample.chain) for sample in samples)
    assert max(map(len, theirs)) >= 4


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
def test_other_records_and_fields_are_kept(tmp_path, order):
    stack_fields = pd.REGS_USER | pd.STACK_USER
    event = Event(sample_type=2**24 - 1)
    recording = Recording(event, order=order)
    others = [
        recording.comm("task"),
        recording.side_record(14, b"", 5),
        recording.side_record(60, bytes(8), 6),
    ]
    state = {"registers": (1, 2, 0x1000), "stack": bytes(64), "raw": b"raw data 123"}
    (tmp_path / "in").write_bytes(recording.file([*others, recording.sample(9, (), **state)]))
    data = convert(tmp_path / "in", tmp_path).read_bytes()
    plain = Event(sample_type=event.sample_type & ~stack_fields)
    assert b"".join(others) in data
    assert recording.sample(9, event=plain, **state)[8:] in data


def test_records_are_aligned_for_perf_7(tmp_path):
    recording = Recording()
    odd = recording.side_record(3, recording.pack("II", 7, 7) + b"task\0", 5)
    (tmp_path / "in").write_bytes(recording.file([odd]))
    assert recording.comm("task", 5) in convert(tmp_path / "in", tmp_path).read_bytes()


def test_throttling_is_counted_and_written(tmp_path):
    """The records are made up: to be sure of throttling takes a flood that risks the machine."""
    recording = Recording()
    pauses = [recording.side_record(5, recording.words(time, 1, 1), time) for time in (2, 3)]
    (tmp_path / "in").write_bytes(recording.file([recording.sample(1), *pauses]))
    explained = perfunwind("explain", "--json", "-i", convert(tmp_path / "in", tmp_path))
    assert json.loads(explained.stdout)["throttles"] == 2


def test_perf_reads_a_tracepoint_whose_format_is_lost(tmp_path):
    recording, records = pd.tracepoint_recording()
    del recording.features[1]
    (tmp_path / "in").write_bytes(recording.file(records))
    converted = convert(tmp_path / "in", tmp_path)
    assert "test:probe" in support.run(support.need("perf"), "script", "-i", converted).stdout


def test_deferred_chains_are_written_joined(tmp_path):
    recording = Recording(Event(flags=(pd.SAMPLE_ID_ALL, pd.DEFER_CALLCHAIN)))
    chain = (pd.KERNEL_CONTEXT, 2**64 - 2**30, pd.DEFERRED_CONTEXT, 55)
    records = [recording.sample(1, chain, mode=pd.KERNEL_MODE), recording.deferred(55, [0x70], 2)]
    (tmp_path / "in").write_bytes(recording.file(records))
    converted = convert(tmp_path / "in", tmp_path)
    assert recording.words(*chain[:2], pd.USER_CONTEXT, 0x70) in converted.read_bytes()
    assert chains(perfunwind("script", "-i", converted).stdout) == [[chain[1], 0x70]]


@pytest.mark.parametrize("name", ["exported", "recorded"])
def test_files_of_version_0_1_open_whole(script, name):
    """These files, and the text beside each, are never to be made anew."""
    data, text = (
        lzma.decompress((support.TESTDATA / "perfdata" / f"0.1-{name}.{kind}.xz").read_bytes())
        for kind in ("data", "txt")
    )
    result = script(data, "--symfs", "/nonexistent", "-F", "comm,pid,tid,time,period,event,ip,dso")
    *lines, summary = text.decode().splitlines()
    assert result.stdout.split() == " ".join(lines).split()
    assert summary in result.stderr and "cut short" not in result.stderr
