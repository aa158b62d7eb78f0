"""Checks every sample of programs whose call chains are known by construction."""

import collections
import dataclasses
import itertools
import platform
import re

import pytest
from support import BUILD, TESTDATA, perf_record, run

SOURCES = TESTDATA / "awkward"
X86_64_ONLY = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are x86-64's")

Frame = collections.namedtuple("Frame", "method module address symbol")


@dataclasses.dataclass
class Stack:
    stop: str
    frames: list  # Outermost first.

    def chain(self, known):
        """The known functions by name, and a "*" for each run of others."""
        names = (frame.symbol if frame.symbol in known else "*" for frame in self.frames)
        return re.sub(r"\*( \*)+", "*", " ".join(names))


def stacks_by_thread(recording, rename=str):
    """Also checks that the trace cache and the compact rows change nothing."""
    command = [BUILD / "tests/awkward/stacks", recording]
    lines = run(*command).stdout.splitlines()
    assert lines == run(*command, "--full-cfi-only").stdout.splitlines()
    threads = collections.defaultdict(list)
    for line in lines:
        name, stop, *fields = line.split("\t")
        frames = (field.split("|", 3) for field in fields)
        threads[name].append(Stack(stop, [Frame(*rest, rename(last)) for *rest, last in frames]))
    return threads


def record_all(folder, commands, **options):
    """One recording for many programs, as perf takes longer to start than they take to run."""
    return perf_record(folder / "perf.data", "sh", "-ec", "\n".join(commands), **options)


def alternatives(chain):
    """The chains that one stands for, in which a word that ends in "?" may be absent."""
    choices = ([word[:-1], ""] if word.endswith("?") else [word] for word in chain.split())
    return {" ".join(filter(None, words)) for words in itertools.product(*choices)}


def check(stacks, innermost, chain, stop="whole", seldom=()):
    """Of the stacks sampled in the `innermost` functions, 98% are the chain, and the rest its end.

    Up to four others may be whole with a chain in `seldom`. Returns the stacks without those.
    """
    right = alternatives(chain)
    known = {"_start", *chain.replace("?", "").split()}
    busy = [stack for stack in stacks if stack.frames]
    busy = [stack for stack in busy if stack.frames[-1].symbol in innermost.split()]
    usual = [s for s in busy if s.stop != "whole" or s.chain(known) not in seldom]
    assert len(busy) - len(usual) <= 4
    busy = usual
    found = collections.Counter((stack.chain(known), stack.stop) for stack in busy)
    assert len(busy) >= 10
    for text, why in found:
        if text not in right:
            assert why != "whole" and any(f" {whole}".endswith(f" {text}") for whole in right), (
                found
            )
    readable = sum(stack.stop != "stack page not in memory" for stack in busy)
    assert sum(found[text, stop] for text in right) >= max(10, 0.98 * readable), found
    return busy


def check_whole(stacks):
    """For code whose chain we do not know. No unwinder can read a page that was not copied."""
    stops = collections.Counter(stack.stop for stack in stacks)
    readable = len(stacks) - stops["no user stack"] - stops["stack page not in memory"]
    assert stops["whole"] >= max(10, 0.98 * readable), stops
