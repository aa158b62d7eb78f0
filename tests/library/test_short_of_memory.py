"""resources.c on what its own fixture lacks: compression, inline frames and lines."""

from support import BUILD, SOURCE, build, perf_record, run


def test_session_survives_each_failed_allocation(tmp_path):
    # Static, and with no kernel frames, so that each of the many runs has little to read.
    source = SOURCE / "examples/workload.c"
    program = build(tmp_path / "program", "-O2", "-g", "-gz", "-static", source)
    options = "-N", "-z", "--all-user", "--call-graph", "dwarf"
    recording = perf_record(tmp_path / "perf.data", program, 0.02, options=options, frequency=999)
    assert "OK ] session" in run(BUILD / "tests/library/resources", recording).stdout
