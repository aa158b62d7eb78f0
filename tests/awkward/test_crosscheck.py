"""perfunwind-crosscheck, and through it our stacks against libunwind's and libdwfl's."""

import re

import pytest
from chains import SOURCES, X86_64_ONLY
from support import BUILD, build, perf_record, run

PROGRAM = BUILD / "perfunwind-crosscheck"
pytestmark = [X86_64_ONLY, pytest.mark.skipif(not PROGRAM.exists(), reason="it was not built")]


def crosscheck(folder, *flags):
    """How many samples were compared, how many each peer agrees on, and the whole output."""
    sources = [SOURCES / name for name in ("chain.c", "middle.c", "work.c")]
    program = build(folder / "chain", *flags, *sources)
    output = run(PROGRAM, perf_record(folder / "perf.data", program)).stdout
    compared = int(re.search(r"(\d+) with a stack", output)[1])
    agreed = re.findall(r"^(?:libunwind|libdwfl) +\d+ +[\d.]+ +(\d+)$", output, re.MULTILINE)
    assert compared >= 10 and len(agreed) == 2
    return compared, [int(count) for count in agreed], output


def test_all_agree_on_ordinary_code(tmp_path):
    compared, agreed, output = crosscheck(tmp_path, "-O2")
    assert min(agreed) >= 0.9 * compared, output
    assert not re.search(r" stops: .* (inner|middle|outer) ", output)


def test_disagreements_name_their_place(tmp_path):
    output = crosscheck(tmp_path, "-O2", "-fno-asynchronous-unwind-tables")[2]
    assert re.search(r"goes on: instructions +(inner|middle) \(.*/chain 0x", output)


def test_a_recording_without_stacks_is_refused(tmp_path):
    recording = perf_record(tmp_path / "perf.data", "true", options=["-N"])
    assert "--call-graph dwarf" in run(PROGRAM, recording, status=1).stderr


def test_wrong_arguments(tmp_path):
    assert "name a recording" in run(PROGRAM, status=2).stderr
    assert "absent" in run(PROGRAM, tmp_path / "absent", status=1).stderr
