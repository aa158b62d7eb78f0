"""Recordings of a program with libc, threads, a library and the vdso, on each architecture."""

import csv
import itertools
import re
import sys

import pytest
from support import corpus, need, parse_script, perfunwind, run

# The stacks that gdb gets right, given a core file of each sample.
RIGHT_BY_GDB = {
    "aarch64": 649,
    "aarch64-pac": 650,
    "armhf-exidx": 611,
    "armhf-debug-frame": 614,
    "armhf-a32-no-exidx": 645,
    "armhf-compat": 645,
    "armhf-compat-perf32": 646,
    "i386": 507,
    "riscv64": 649,
}


def calls_made(truth):
    """The workload's functions, and the pairs of them in which the first calls the second."""
    with truth.open() as file:
        chains = [row["chain"].split(";") for row in csv.DictReader(file, delimiter="\t")]
    return set().union(*chains), {pair for chain in chains for pair in itertools.pairwise(chain)}


@pytest.mark.parametrize("name", RIGHT_BY_GDB)
def test_as_many_right_stacks_as_gdb_and_no_invented_frame(name, tmp_path):
    folder = corpus() / "architectures"
    recording = tmp_path / "perf.data"
    run(need("zstd"), "-d", folder / name / "perf.data.zst", "-o", recording)
    run("tar", "-xf", folder / name / "sysroot.tar.zst", "-C", tmp_path)
    places = "--symfs", tmp_path, "--buildid-dir", tmp_path / ".debug"
    text = perfunwind("script", "--no-inline", "-i", recording, *places).stdout

    score = run(sys.executable, folder / "score.py", folder / "truth.tsv", input=text).stdout
    assert int(re.search(r"(\d+)/\d+ right", score)[1]) >= RIGHT_BY_GDB[name], score

    functions, calls = calls_made(folder / "truth.tsv")
    for sample in parse_script(text):
        assert set(itertools.pairwise(f for f in sample.chain if f in functions)) <= calls, sample
        assert not any(symbol.startswith("$") for symbol in sample.chain), sample
