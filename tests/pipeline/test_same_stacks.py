"""One real recording gives the same stacks by every route, and the same as perf."""

import pytest
import support


@pytest.mark.parametrize(
    "command", [["script"], ["export", "--format", "folded"], ["report", "--tree"]], ids=" ".join
)
def test_any_number_of_jobs_gives_the_same_bytes(compilers, command):
    one, *others = (
        support.perfunwind(*command, "-i", compilers, "--jobs", jobs).stdout for jobs in (1, 2, 16)
    )
    assert "main" in one
    assert [other == one for other in others] == [True, True]


def test_the_cache_and_the_rows_change_no_stack(compilers):
    usual = support.script(compilers, "--no-inline")
    assert len(usual) > 100
    assert support.script(compilers, "--no-inline", "--full-cfi-only") == usual


def test_stacks_that_perf_completes_are_the_same(compilers):
    """perf 6.1 prints offsets in files, so only the part of an address within its page compares."""

    def places(sample):
        return [(frame.module, frame.address % 4096) for frame in sample.user_frames]

    perf = support.run("perf", "script", "--no-inline", "--max-stack", 9999, "-i", compilers)
    theirs, ours = support.parse_script(perf.stdout), support.script(compilers, "--no-inline")
    assert [one.header.split() for one in ours] == [one.header.split() for one in theirs]
    pairs = [(a, b) for a, b in zip(ours, theirs) if "__libc_start_main" in "".join(b.chain[1:2])]
    assert len(pairs) > 5  # From one recording to the next, perf 6.1 completes tens or hundreds.
    # It loses the caller of _fini, which has no table.
    assert sum(places(a) != places(b) for a, b in pairs) <= 2 + len(pairs) / 100
