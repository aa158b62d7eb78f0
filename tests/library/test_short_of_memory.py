"""resources.c fails each allocation in turn. This gives it what its own recording lacks."""

import pytest
from support import BUILD, SOURCE, TESTDATA, build, perf_record, run


def survives(*arguments):
    return "OK ] session" in run(BUILD / "tests/library/resources", *arguments).stdout


def test_compression_inline_frames_and_lines(tmp_path):
    # Static, and with no kernel frames, so that each of the many runs has little to read.
    source = SOURCE / "examples/workload.c"
    program = build(tmp_path / "program", "-O2", "-g", "-gz", "-static", source)
    options = "-N", "-z", "--all-user", "--call-graph", "dwarf"
    recording = perf_record(tmp_path / "perf.data", program, 0.02, options=options, frequency=999)
    assert survives(recording)


@pytest.mark.parametrize("machine", ["arm64", "armhf"])
def test_other_architectures(machine, tmp_path):
    run("tar", "-xf", TESTDATA / "arch" / f"{machine}.tar.xz", "-C", tmp_path)
    assert survives(tmp_path / "perf.data", tmp_path)
