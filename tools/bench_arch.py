"""The cost of a frame on each architecture, for one program's stacks of equal depth.

The samples are those of testdata/arch, repeated, so this needs no other machine.
"""

import dataclasses
import itertools
import resource
import struct
import subprocess
from pathlib import Path

from bench_perfdata import DATA_FIELD, records

FIXTURES = Path(__file__).resolve().parent.parent / "testdata" / "arch"
SAMPLES, SAMPLES_PER_ROUND, RUNS = 200_000, 500, 7

FEATURE_BITS = slice(72, 104)  # In the header of perf.data.
RECORD_SAMPLE, FINISHED_ROUND = 9, struct.pack("<IHH", 68, 0, 8)
TIME_FIELD = 24  # In a sample, after its header, address and thread.
RECORDED_STACK, KEPT_STACK = 6144, 1024


@dataclasses.dataclass(frozen=True)
class Subject:
    label: str
    arch: str
    fixture: str
    program: str


SUBJECTS = [
    Subject("x86-64", "x86_64", "amd64", "x86_64"),
    Subject("i386", "i386", "amd64", "i386"),
    Subject("aarch64", "aarch64", "arm64", "a64"),
    Subject("aarch64, signed", "aarch64", "arm64", "a64-signed"),
    Subject("arm, EXIDX", "arm", "armhf", "thumb-exidx"),
    Subject("riscv64", "riscv64", "riscv64", "rv"),
]


def with_short_stack(sample: bytes) -> bytearray:
    """So that the time goes to the frames, and not to reading bytes that no frame needs."""
    before, _, rest = sample.partition(struct.pack("<Q", RECORDED_STACK))
    size = struct.pack("<Q", KEPT_STACK)
    short = bytearray(before + size + rest[:KEPT_STACK] + size + rest[RECORDED_STACK + 8 :])
    struct.pack_into("<H", short, 6, len(short))
    return short


def write_repeated(original: bytes, chosen: int, count: int, output: Path) -> None:
    """Keeps what is not a sample up to the sample with index `chosen`, and then repeats that."""
    (start,) = struct.unpack_from("<Q", original, DATA_FIELD)
    head, sample_indexes = bytearray(original[:start]), itertools.count()
    for record in records(original):
        if record[0] != RECORD_SAMPLE:
            head += record
        elif next(sample_indexes) == chosen:
            break
    sample = with_short_stack(record)
    (time,) = struct.unpack_from("<Q", sample, TIME_FIELD)
    with output.open("wb") as file:
        file.write(head)
        for index in range(count):
            struct.pack_into("<Q", sample, TIME_FIELD, time + index)
            file.write(sample + (FINISHED_ROUND if index % SAMPLES_PER_ROUND == 0 else b""))
        struct.pack_into("<Q", head, DATA_FIELD + 8, file.tell() - start)
        head[FEATURE_BITS] = bytes(32)
        file.seek(0)
        file.write(head)


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def nanoseconds_per_frame(perfunwind: Path, folder: Path, subject: Subject) -> float:
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xf", FIXTURES / f"{subject.fixture}.tar.xz", "-C", folder], check=True)
    recording, repeated = folder / "perf.data", folder / "repeated.data"
    options = ["-q", "--no-inline", "--jobs=1", f"--symfs={folder}", f"--arch={subject.arch}"]

    script = [str(perfunwind), "script", *options, f"--input={recording}"]
    stacks = subprocess.run(script, capture_output=True, text=True, check=True).stdout.split("\n\n")
    chosen = next(
        index
        for index, stack in enumerate(stacks)
        if stack.startswith(f"{subject.program} ") and " level_0+" in stack
    )

    export = [str(perfunwind), "export", "--format=folded", *options, f"--input={repeated}"]
    seconds = []
    for count in (1, SAMPLES):  # The first gives the cost of starting.
        write_repeated(recording.read_bytes(), chosen, count, repeated)
        seconds.append(min(cpu_seconds(export) for _ in range(RUNS)))
    folded = subprocess.run(export, capture_output=True, text=True, check=True).stdout
    repeated.unlink()
    return 1e9 * (seconds[1] - seconds[0]) / (SAMPLES * folded.count(";"))  # The task comes first.


def main(perfunwind: Path, work: Path) -> None:
    print("\n### CPU time per frame of `export --format folded --jobs 1`\n")
    print("| architecture | time | against x86-64 |\n|---|--:|--:|")
    costs = [nanoseconds_per_frame(perfunwind, work / each.fixture, each) for each in SUBJECTS]
    for subject, cost in zip(SUBJECTS, costs):
        print(f"| {subject.label} | {cost:.1f} ns | {cost / costs[0]:.2f}× |")
