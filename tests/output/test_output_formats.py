"""Every format holds the same stacks, and what its readers need."""

import random
import re

import pytest
import readers
import support
import synthetic
from synthetic import sample

each_format = pytest.mark.parametrize("extension", readers.BY_EXTENSION)


@each_format
def test_stacks_and_weights_are_the_recordings(recording, samples, extension):
    assert readers.totals(recording, extension) == synthetic.expected_folded(samples)


@each_format
def test_inlined_functions_are_frames(inlined, extension):
    expected = {"app;plain;outer;middle;leaf": 3_000_000, "app;plain": 1_000_000}
    assert readers.totals(inlined, extension) == expected
    assert "app;plain;outer" in readers.totals(inlined, extension, "--no-inline")


@each_format
def test_hostile_names_stay_text(hostile, extension):
    shown = synthetic.HOSTILE.values()
    if extension == ".folded":
        shown = [name.replace(";", ":") for name in shown]
    expected = {rf"<b>\x0a\xff;main;{name}": 1_000_000 for name in shown}
    assert readers.totals(hostile, extension) == expected


@each_format
def test_no_samples(tmp_path, extension):
    assert readers.totals(synthetic.write(tmp_path, []), extension) == {}


@each_format
def test_a_sample_with_no_frames_left_keeps_its_weight(recording, samples, extension):
    totals = readers.totals(recording, extension, "--hide", ".")
    assert sum(totals.values()) == sum(one.period for one in samples)


@each_format
def test_real_recording_adds_up_as_its_samples_do(program, extension):
    path = program.with_name("perf.data")
    if not path.exists():
        support.perf_record(path, program)
    text = support.perfunwind("script", "-i", path, "-F", "period").stdout
    recording = synthetic.Recording(path, program, [])
    totals = readers.totals(recording, extension)
    assert sum(totals.values()) == sum(map(int, text.split()))
    assert any(re.match("the worker;.*;work;compute;outer;inner", stack) for stack in totals)


@pytest.mark.parametrize("name", ["folded", "html", "pprof", "firefox"])
def test_any_number_of_threads_gives_the_same_bytes(tmp_path, name):
    recording = synthetic.write(tmp_path, synthetic.random_samples(random.Random(2), 3000, 200))
    results = {
        recording.run("export", "--format", name, "-j", jobs, text=False).stdout for jobs in (1, 5)
    }
    assert len(results) == 1


@pytest.mark.parametrize("extension", [".folded", ".pb.gz"])
def test_events_are_not_added_together(tmp_path, extension):
    recording = synthetic.write(tmp_path, [sample("a"), sample("b", 7, event="page-faults")])
    assert readers.totals(recording, extension) == {"app;a": 1_000_000}
    assert readers.totals(recording, extension, "--event", "page-faults") == {"app;b": 7_000_000}
    assert "only cpu-clock" in recording.run("export", "-o", tmp_path / f"x{extension}").stderr


def test_folded_counts_samples(recording, samples):
    stacks = (";".join([one.comm, *synthetic.names(one)]) for one in samples)
    assert recording.folded("--weight", "samples") == synthetic.add_up((s, 1) for s in stacks)


def test_folded_names_are_not_taken_for_syntax(tmp_path):
    recording = synthetic.write(tmp_path, [synthetic.Sample(("line 12",), 5, comm="#x")])
    assert recording.folded() == {"_x;line 12_": 5}


def test_folded_with_lines(inlined):
    stack = "app;plain inlined.c:22;outer inlined.c:17;middle inlined.c:12;leaf inlined.c:7"
    assert inlined.folded("--lines")[stack] == 3_000_000


def test_code_without_a_name_is_grouped_by_function(tmp_path):
    source = support.TESTDATA / "output" / "inlined.c"
    flags = ["-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-fasynchronous-unwind-tables"]
    library = support.build(tmp_path / "libfoo.so", *flags, source)
    start = int(re.search(r"(\w+) t plain", support.run("nm", library).stdout)[1], 16)
    support.run("strip", library)
    stacks = [(synthetic.LOAD_ADDRESS + start + offset,) for offset in (4, 20, 40)]
    recording = synthetic.write(tmp_path, [synthetic.Sample(s, 1) for s in stacks], library=library)
    assert recording.folded() == {f"app;libfoo.so+{start:#x}": 3}


def test_pprof_top(inlined):
    text = readers.run_pprof(inlined.export("out.pb.gz"), "-top", "-lines")
    assert "Type: cpu-clock" in text
    assert re.search(r"3ms +75.00% +75.00% +3ms +75.00% +leaf \S*inlined.c:7 \(inline\)", text)
    assert re.search(r" 0 +0% +100% +3ms +75.00% +outer \S*inlined.c:17\n", text)


def test_pprof_types_mappings_and_labels(recording):
    text = readers.run_pprof(recording.export("out.pb.gz"), "-raw")
    assert "\nsamples/count cpu-clock/nanoseconds\n" in text
    assert f"{recording.library} {synthetic.BUILD_ID.hex()} [FN]" in text
    assert {"pid:[100]", "tid:[101]", "thread:[t101]"} <= set(text.split())
