"""Measures `perfunwind record` beside `perf record` with the same rate and stack copy."""

import contextlib
import dataclasses
import os
import re
import select
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

TESTDATA = Path(__file__).resolve().parent.parent / "testdata"
CPUS = sorted(os.sched_getaffinity(0))
LARGEST_COPY = 65528
HANDOFFS_A_SECOND = 50_000
SHORT_PROCESSES = 40_000

Words = Sequence[object]
Row = tuple[str, ...]


def strings(words: Words) -> list[str]:
    return [str(word) for word in words]


def run(command: Words) -> subprocess.CompletedProcess[str]:
    words = strings(command)
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result


def figure(pattern: str, text: str) -> float:
    match = re.search(pattern, text)
    return float(match[1]) if match else 0


def cpu_seconds(pid: int) -> float:
    """Of all the threads of a process, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid() makes the id.


def footprint(pid: int) -> tuple[float, int]:
    """Resident megabytes, the rings included, and open files."""
    kilobytes = figure(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return kilobytes / 1000, len(os.listdir(f"/proc/{pid}/fd"))


@dataclasses.dataclass(frozen=True)
class Cost:
    share: float  # Of a core, over the second half of the command's run.
    ending: float  # Seconds from the command's end to the recorder's.


@dataclasses.dataclass(frozen=True)
class Recorder:
    """One of the two tools. Each run begins with no output and an empty build-id cache."""

    words: Words
    output: Path
    cache: Path

    def command(self, *arguments: object) -> list[str]:
        self.output.unlink(missing_ok=True)
        shutil.rmtree(self.cache, ignore_errors=True)
        return strings((*self.words, "-o", self.output, *arguments))

    def cost(self, workload: Words) -> Cost:
        then_the_time = ("sh", "-c", '"$@" && date +%s.%N', "sh")
        command = self.command("-F", 999, "--", *then_the_time, *workload)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            readings = []
            while True:
                readings.append((time.time(), cpu_seconds(process.pid)))
                if select.select([process.stdout], [], [], 0.02)[0]:
                    break
            ended, errors = process.communicate()
        ending = time.time()
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{errors.decode(errors='replace')}")
        (start, before), (end, after) = readings[(len(readings) - 1) // 2], readings[-1]
        return Cost((after - before) / max(end - start, 1e-9), ending - float(ended))


def percent(share: float) -> str:
    return f"{share:.2%}"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


class Bench:
    def __init__(self, perfunwind: Path, work: Path) -> None:
        self.perfunwind = perfunwind
        self.work = work
        cache = work / "cache"
        self.cache_option = ("--buildid-dir", cache)
        self.ours = Recorder((perfunwind, "record", *self.cache_option), work / "ours.data", cache)
        self.recorders = [self.ours]
        if perf := shutil.which("perf"):
            copy = ("--call-graph", f"dwarf,{LARGEST_COPY}", "--no-bpf-event")
            words = (perf, *self.cache_option, "record", *copy)
            self.recorders.append(Recorder(words, work / "perf.data", cache))

    def program(self, name: str) -> Path:
        path = self.work / name
        run(("gcc", "-O2", "-pthread", "-o", path, TESTDATA / "record" / f"{name}.c"))
        return path

    def folded(self, recorder: Recorder, *options: str) -> subprocess.CompletedProcess[str]:
        """One unwinder reads both tools' files, so that only the recording differs."""
        export = ("export", "--format", "folded", "--no-inline", *self.cache_option, *options)
        return run((self.perfunwind, *export, "-i", recorder.output))

    def compilation(self, title: str, *flags: str) -> Iterator[Row]:
        source = TESTDATA / "bench/templates.cc"
        workload = ("g++", "-O2", *flags, "-c", source, "-o", self.work / "out.o")
        costs, whole, sizes = [], [], []
        for recorder in self.recorders:
            costs.append(recorder.cost(workload))
            whole.append(
                figure(r"([0-9.]+)% whole", self.folded(recorder, "-o", os.devnull).stderr)
            )
            sizes.append(recorder.output.stat().st_size)
            recorder.output.unlink()  # Writing it back would disturb the next run.
        yield (f"{title}: whole stacks", *(f"{share}%" for share in whole))
        yield (f"{title}: file size", *(f"{s / 1e6:,.1f} MB ({s / sizes[0]:.0f}×)" for s in sizes))
        yield (f"{title}: the recorder's share of a core", *(percent(c.share) for c in costs))
        yield (f"{title}: ends after the command by", *(milliseconds(c.ending) for c in costs))

    def compiler(self) -> Iterator[Row]:
        yield from self.compilation("g++, large unit")
        yield from self.compilation("g++, small unit", "-DKINDS=1")

    def overhead(self) -> Iterator[Row]:
        spin = self.program("spin")
        for threads in sorted({1, len(CPUS)}):
            costs = [recorder.cost((spin, 2, threads)) for recorder in self.recorders]
            title = f"{threads} busy of {len(CPUS)} cores: the recorder's share of a core, for each"
            yield (title, *(percent(cost.share / threads) for cost in costs))
        endings = [
            statistics.median(recorder.cost((spin, 0.02)).ending for _ in range(7))
            for recorder in self.recorders
        ]
        yield ("20 ms of work: ends after the command by", *map(milliseconds, endings))

    def losses(self) -> Iterator[Row]:
        # Deep stacks, so that the kernel has 40 KB to copy.
        workload = (self.program("spin"), 2, len(CPUS), 40)
        shares = []
        for recorder in self.recorders:
            run(recorder.command("-F", 5000, "--", *workload))
            summary = self.folded(recorder).stderr
            kept, lost = figure(r"(\d+) samples", summary), figure(r"(\d+) lost", summary)
            shares.append(percent(lost / (kept + lost)))
            recorder.output.unlink()
        yield ("5 kHz, every core busy: samples lost", *shares)

    def seconds_blocked(self) -> float:
        lines = self.folded(self.ours, "--event", "off-cpu").stdout.splitlines()
        return sum(int(line.split()[-1]) for line in lines if ";wait_for_turn" in line) / 1e9

    def handoffs(self, threads: int) -> Iterator[Row]:
        # On one CPU and with no preemption, each handoff is one switch and wakes no idle core.
        handoff = ("chrt", "--batch", 0, "taskset", "-c", CPUS[-1], self.program("handoff"))
        count = HANDOFFS_A_SECOND

        def seconds(command: Words) -> list[float]:
            return [float(word) for word in run(command).stdout.split()]

        # The work in each turn fills what a recorded handoff leaves of its part of a second.
        busy = seconds(self.ours.command("--off-cpu", "--", *handoff, count, threads, 0))[0]
        workload = (*handoff, count, threads, max(1 - busy, 0) / count * 1e6)
        alone = seconds(workload)[0]
        recorded, waited = seconds(self.ours.command("--off-cpu", "--", *workload))
        blocked = self.seconds_blocked()
        title = f"--off-cpu, {threads} threads, {count / recorded:,.0f} handoffs a second"
        yield (f"{title}: blocked time against its own clock", f"{blocked / waited - 1:+.1%}")
        each = (recorded - alone) / count * 1e6
        yield (f"{title}: slowdown", f"{recorded / alone - 1:.0%}, {each:.1f} µs a handoff")

    def off_cpu(self) -> Iterator[Row]:
        yield from self.handoffs(8)
        yield from self.handoffs(2)

    def rotation(self) -> Iterator[Row]:
        step = SHORT_PROCESSES // 4
        churn = strings((self.program("churn"), step // len(CPUS)))
        command = self.ours.command("-q", "-a", "--rotate", 1)
        footprints = []
        with subprocess.Popen(command) as recorder, contextlib.ExitStack() as stack:
            stack.callback(recorder.terminate)
            for _ in range(4):
                for process in [subprocess.Popen(churn) for _ in CPUS]:
                    process.wait()
                footprints.append(footprint(recorder.pid))
        title = f"-a --rotate 1, after each {step:,} processes"
        yield (f"{title}: memory", ", ".join(f"{size:.1f}" for size, _ in footprints) + " MB")
        yield (f"{title}: open files", ", ".join(str(files) for _, files in footprints))


def main(perfunwind: Path, work: Path) -> None:
    """Prints a Markdown table. The rows that need root are left out for other users."""
    folder = work / "record"
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(perfunwind, folder)
    parts = [bench.compiler, bench.overhead, bench.losses]
    if os.geteuid() == 0:
        parts += [bench.off_cpu, bench.rotation]
    print("\n### Recording\n\n| measure | perfunwind record | perf record |\n|---|--:|--:|")
    try:
        for part in parts:
            for row in part():
                print("|", " | ".join((*row, "-")[:3]), "|", flush=True)
    finally:
        shutil.rmtree(folder)
