"""How far `script` agrees with perf's, in the stacks that perf takes to a thread's start."""

import collections
import itertools
from collections.abc import Sequence

from bench_whole import script_samples


def words(lines: list[str], column: int) -> list[str]:
    return [line.split(maxsplit=1)[column] for line in lines[1:]]


def without_aliases(lines: list[str]) -> list[tuple[str, str]]:
    """Aliases have one address, so the offset and the file are the same whichever is printed."""
    return [
        (name.rpartition("+0x")[2], "[unknown]" * ("+0x" not in name)) for name in words(lines, 1)
    ]


def shares(our_script: Sequence[str], perf_script: Sequence[str]) -> list[float]:
    """Of all samples, equal headers. Of those stacks, equal addresses, symbols, and text."""
    count: collections.Counter[str] = collections.Counter()
    pairs = itertools.zip_longest(script_samples(our_script), script_samples(perf_script))
    for ours, theirs in pairs:
        count["samples"] += 1
        if not ours or not theirs:
            continue
        count["headers"] += ours[0] == theirs[0]
        if any("__libc_start_main" in line for line in theirs[-2:-1]):
            count["stacks"] += 1
            count["addresses"] += words(ours, 0) == words(theirs, 0)
            count["symbols"] += without_aliases(ours) == without_aliases(theirs)
            count["text"] += ours == theirs
    of_stacks = (count[kind] / count["stacks"] for kind in ("addresses", "symbols", "text"))
    return [count["headers"] / count["samples"], *of_stacks]
