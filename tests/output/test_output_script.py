"""`script` prints what perf 7.2 prints."""

import re

import pytest
import support
import synthetic
from synthetic import sample


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    samples = [sample("main k:read", 2, comm="my app", tid=101)]
    return synthetic.write(tmp_path_factory.mktemp("one"), samples)


def test_usual_fields(one):
    assert one.output("script") == (
        "my app     101 [000]     5.000000:    2000000 cpu-clock: \n"
        "\tffffffff81000018 read+0x8 ([kernel.kallsyms])\n"
        f"\t    7f0000001008 main+0x8 ({one.library})\n\n"
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-F comm,pid,tid", "          my app     100/101     \n"),
        ("-F time,pid --ns", "    100     5.000000000: \n"),
        ("-F cpu,period,event", "[000]    2000000 cpu-clock: \n"),
        ("-F ip,sym", "\n\tffffffff81000018 read\n\t    7f0000001008 main\n\n"),
        ("-F +pid,-ip,-cpu,-time,-comm", "    100/101        2000000 cpu-clock: \n"),
        ("-F ip,srcline --hide read", "\n\t    7f0000001008\n  test.data.so[1008]\n\n"),
    ],
)
def test_chosen_fields(one, options, expected):
    assert one.output("script", *options.split()) == expected


def frame_lines(recording, *options):
    first = recording.output("script", "-F", "ip,sym,symoff,dso", *options).split("\n\n")[0]
    return re.sub(r"\t +7f\w+ ", "", first).replace(str(recording.library), "lib").split("\n")[1:]


def test_inlined_frames(inlined):
    lines = ["leaf+0x20 (inlined)", "middle+0x20 (inlined)", "outer+0x20 (lib)", "plain+0x20 (lib)"]
    assert frame_lines(inlined) == lines
    assert frame_lines(inlined, "--no-inline") == lines[2:]


def test_lines(inlined):
    assert frame_lines(inlined, "--lines")[:6] == [
        *("leaf+0x20", "  inlined.c:7 (inlined)"),
        *("middle+0x20", "  inlined.c:12 (inlined)"),
        *("outer+0x20 (lib)", "  inlined.c:17"),
    ]
    assert frame_lines(inlined, "--lines", "--no-inline")[1] == "  inlined.c:7"


def test_no_cut_at_127_frames(tmp_path):
    recording = synthetic.write(tmp_path, [sample("a b " * 500)])
    assert support.parse_script(recording.output("script"))[0].chain == ["a", "b"] * 500


def test_hostile_names_stay_on_their_line(hostile):
    samples = support.parse_script(hostile.output("script"))
    assert [one.chain for one in samples] == [["main", x] for x in synthetic.HOSTILE.values()]
    assert samples[0].header.startswith(r"<b>\x0a\xff ")
    assert samples[0].frames[0].module.endswith(r"/<i>\x1b\x0a.data.so")


RECORDINGS = {
    "dwarf": "--call-graph dwarf --sample-cpu -e page-faults",
    "frame pointers": "-g",
    "no chains": "",
}


@pytest.fixture(scope="module", params=RECORDINGS)
def real(request, program):
    options = ["-N", *RECORDINGS[request.param].split()]
    path = program.with_name(f"{request.param}.data")
    return support.perf_record(path, program, options=options, frequency=999)


@pytest.mark.parametrize("fields", ["+pid,-ip", "comm,tid,time,period,event", "pid,time"])
def test_headers_are_perfs(real, fields):
    perf = support.run(support.need("perf-new"), "script", "-i", real, "-F", fields)
    assert support.perfunwind("script", "-i", real, "-F", fields).stdout == perf.stdout


@pytest.mark.parametrize("options", [[], ["--no-inline", "-F", "+srcline"], ["-F", "+srcline"]])
def test_frames_are_perfs(real, options):
    """Compares the program's own frames. In libraries, perf picks other aliases."""

    def own_frames(*command):
        text = support.run(*command, "script", "-i", real, *options).stdout
        frame = r".* (?:inner|outer|compute|work|nap)\+0x.*(?:\n  \S+:\d+.*)?"
        return [re.findall(frame, sample) for sample in text.split("\n\n")]

    perfs, ours = own_frames(support.need("perf-new")), own_frames(support.PERFUNWIND)
    assert len(perfs) == len(ours) and any(perfs)
    # In some stacks perf stops before it gets to the program.
    assert [mine for mine, theirs in zip(ours, perfs) if theirs] == list(filter(None, perfs))


def test_a_field_that_was_not_recorded(program):
    path = support.perf_record(program.with_name("plain.data"), "true", options=["-N"])
    assert "--sample-cpu" in support.perfunwind("script", "-i", path, "-F", "+cpu", status=1).stderr
