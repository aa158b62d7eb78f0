"""Each tool's share of whole stacks, judged alike: by where its stacks end."""

import itertools
import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

# A frame as every tool can give it: the file's name and the address within its page.
Place = tuple[str, int]

FRAME = re.compile(r"\t *(\w+) (.*?)(?:\+0x\w+)? \((.*)\)\n")
ROOT_SYMBOL = re.compile(r"_start|_dl_start_user|_*clone3?")


def script_samples(command: Sequence[str]) -> Iterator[list[str]]:
    """Each sample's lines: its header, then its frames."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, errors="replace"
    ) as process:
        for is_gap, lines in itertools.groupby(process.stdout or (), "\n".__eq__):
            if not is_gap:
                yield list(lines)


def script_ends(command: Sequence[str]) -> Iterator[tuple[Place | None, bool]]:
    """Each sample's outermost frame, and whether the names show that to be a thread's first."""
    for lines in script_samples(command):
        if frame := FRAME.fullmatch(lines[-1]):
            is_root = bool(ROOT_SYMBOL.fullmatch(frame[2])) or "__libc_start_main" in lines[-2]
            yield (Path(frame[3]).name, int(frame[1], 16) % 4096), is_root
        else:
            yield None, False


def samply_ends(path: Path) -> Iterator[Place | None]:
    profile = json.loads(path.read_text())
    for thread in profile["threads"]:
        stacks, frames = thread["stackTable"], thread["frameTable"]
        roots: list[int] = []
        for prefix, frame in zip(stacks["prefix"], stacks["frame"]):
            roots.append(frame if prefix is None else roots[prefix])
        for stack in thread["samples"]["stack"]:
            frame = None if stack is None else roots[stack]
            resource = (
                -1 if frame is None else thread["funcTable"]["resource"][frames["func"][frame]]
            )
            if resource < 0:
                yield None
            else:
                library = profile["libs"][thread["resourceTable"]["lib"][resource]]
                yield library["name"], frames["address"][frame] % 4096


class Judge:
    """Knows the first frames of one recording's threads. Shares are of all its samples."""

    def __init__(self, our_script: Sequence[str]) -> None:
        ends = list(script_ends(our_script))
        self.roots = {place for place, is_root in ends if is_root}
        self.samples = len(ends)
        self.ours = self.share(place for place, _ in ends)

    def share(self, ends: Iterator[Place | None]) -> float:
        return sum(place in self.roots for place in ends) / self.samples

    def of_script(self, command: Sequence[str]) -> float:
        return self.share(place for place, _ in script_ends(command))

    def of_samply(self, profile: Path) -> float:
        return self.share(samply_ends(profile))
