"""What the end-to-end tests share: building programs, recording them and reading our output."""

import dataclasses
import os
import pathlib
import re
import shutil
import subprocess

import pytest

SOURCE = pathlib.Path(__file__).resolve().parent.parent
TESTDATA = SOURCE / "testdata"
BUILD = pathlib.Path(os.environ.get("PERFUNWIND_BUILD", SOURCE / "build"))
PERFUNWIND = BUILD / "perfunwind"


def run(*command, status=0, **options):
    """Runs a command, and checks its exit status unless `status` is None."""
    if options.setdefault("text", True):
        options.setdefault("errors", "surrogateescape")
    options.setdefault("timeout", 300)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE, **options)
    assert status in (None, result.returncode), f"{command}: {result.returncode}: {result.stderr}"
    return result


def perfunwind(*arguments, **options):
    return run(PERFUNWIND, *arguments, **options)


def need(program):
    """The path of a program, and of LLVM's in version 22. Skips the test if it is not installed."""
    path = shutil.which(f"{program}-22") or shutil.which(program)
    return path or pytest.skip(f"{program} is not installed")


def corpus():
    """The folder of outside recordings. Skips the test if there is none."""
    return pathlib.Path(os.environ.get("PERFUNWIND_CORPUS") or pytest.skip("no PERFUNWIND_CORPUS"))


def build(output, *arguments, compiler="gcc"):
    if "-m32" in arguments:
        if not os.path.exists("/lib/ld-linux.so.2"):
            pytest.skip("there is no 32-bit libc")
        compiler = "clang"  # Not every gcc comes with a 32-bit libgcc.
    run(need(compiler), "-o", output, *arguments)
    return output


def perf_record(output, *command, options=("-N", "--call-graph", "dwarf"), frequency=4999):
    """Records with the system's perf. Skips the test where sampling is not permitted."""
    perf = [need("perf"), "record", "-e", "cpu-clock", "-F", frequency, "--no-bpf-event"]
    result = run(*perf, *options, "-o", output, "--", *command, status=None)
    if result.returncode and re.search("perf_event_paranoid|No permission", result.stderr):
        pytest.skip("sampling is not permitted")
    assert result.returncode == 0, result.stderr
    return output


@dataclasses.dataclass(frozen=True)
class Frame:
    address: int
    symbol: str
    offset: int
    module: str


@dataclasses.dataclass
class Sample:
    header: str
    frames: list

    @property
    def user_frames(self):
        return [frame for frame in self.frames if frame.address < 1 << 63]

    @property
    def chain(self):
        """The user frames' symbols, outermost first."""
        return [frame.symbol for frame in reversed(self.user_frames)]


FRAME_LINE = re.compile(r"\t *(\w+) (.*?)(?:\+0x(\w+))? \(((?:[^()]|\(deleted\))*)\)")


def parse_script(text):
    """The samples in the output of `perf script` or `perfunwind script`."""
    samples = []
    for line in text.split("\n"):
        if match := FRAME_LINE.fullmatch(line):
            address, symbol, offset, module = match.groups()
            samples[-1].frames.append(
                Frame(int(address, 16), symbol, int(offset or "0", 16), module)
            )
        elif line:
            samples.append(Sample(line, []))
    return samples


def script(recording, *options):
    return parse_script(perfunwind("script", "-i", recording, *options).stdout)
