"""Measures `perfunwind record` beside `perf record` with the same rate and stack copy."""

import dataclasses
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

TESTDATA = Path(__file__).resolve().parent.parent / "testdata"
CORES = len(os.sched_getaffinity(0))
LARGEST_COPY = 65528
HANDOFFS = 150_000
SHORT_PROCESSES = 40_000

Words = Sequence[object]
Row = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Recorder:
    """One of the two tools, set to 999 Hz and the largest copy unless told otherwise."""

    words: Words
    output: Path

    def command(self, *arguments: object) -> list[str]:
        self.output.unlink(missing_ok=True)
        return [str(word) for word in (*self.words, "-o", self.output, *arguments)]


def run(command: Words) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result


def figure(pattern: str, text: str) -> float:
    match = re.search(pattern, text)
    return float(match[1]) if match else 0


def cpu_seconds(pid: int) -> float:
    """Of all the threads of a process, without its children."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def footprint(pid: int) -> tuple[float, int]:
    """Resident megabytes and open files."""
    kilobytes = figure(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return kilobytes / 1000, len(os.listdir(f"/proc/{pid}/fd"))


class Bench:
    def __init__(self, perfunwind: Path, work: Path) -> None:
        self.perfunwind = perfunwind
        self.work = work
        cache = ("--buildid-dir", work / "cache")
        self.ours = Recorder((perfunwind, "record", *cache, "-e", "cpu-clock"), work / "ours.data")
        self.recorders = [self.ours]
        if perf := shutil.which("perf"):
            copy = ("--call-graph", f"dwarf,{LARGEST_COPY}", "--no-bpf-event")
            words = (perf, *cache, "record", "-e", "cpu-clock", *copy)
            self.recorders.append(Recorder(words, work / "perf.data"))
        self.compile = ("g++", "-O2", "-c", TESTDATA / "bench/templates.cc", "-o", work / "out.o")

    def program(self, name: str) -> Path:
        path = self.work / name
        run(("gcc", "-O2", "-pthread", "-o", path, TESTDATA / "record" / f"{name}.c"))
        return path

    def summary(self, recorder: Recorder) -> str:
        """One unwinder judges both files, so that only the recording differs."""
        options = ("--format", "folded", "--no-inline", "-o", "/dev/null")
        return run((self.perfunwind, "export", "-i", recorder.output, *options)).stderr

    def compiler(self) -> Iterator[Row]:
        whole, sizes, endings = [], [], []
        then_the_time = ("sh", "-c", '"$@"; date +%s.%N', "sh")
        for recorder in self.recorders:
            shutil.rmtree(self.work / "cache", ignore_errors=True)
            ended = run(recorder.command("-F", 999, "--", *then_the_time, *self.compile)).stdout
            endings.append(f"{(time.time() - float(ended)) * 1000:.0f} ms")
            whole.append(f"{figure(r'([0-9.]+)% whole', self.summary(recorder))}%")
            sizes.append(f"{recorder.output.stat().st_size / 1e6:.1f} MB")
        yield ("g++ -O2: whole stacks", *whole)
        yield ("g++ -O2: file size", *sizes)
        yield ("g++ -O2: ends after the command, with an empty build-id cache", *endings)

    def share_of_a_core(self, recorder: Recorder, workload: Words, busy_cores: int) -> str:
        """Over two seconds that follow one of warming up."""
        with subprocess.Popen(
            recorder.command("-F", 999, "--", *workload), stderr=subprocess.DEVNULL
        ) as process:
            time.sleep(1)
            start, used = time.monotonic(), cpu_seconds(process.pid)
            time.sleep(2)
            share = (cpu_seconds(process.pid) - used) / (time.monotonic() - start)
        return f"{100 * share / busy_cores:.2f}%"

    def overhead(self) -> Iterator[Row]:
        spin = self.program("spin")
        for title, workload, busy_cores in (
            ("one thread", (spin, 3.3), 1),
            (f"{CORES} threads", (spin, 3.3, CORES), CORES),
            ("g++ -O2", self.compile, 1),
        ):
            shares = [self.share_of_a_core(each, workload, busy_cores) for each in self.recorders]
            yield (f"999 Hz, {title}: the recorder's share of a core, per busy core", *shares)

    def losses(self) -> Iterator[Row]:
        # Deep stacks, so that the kernel has 50 KB to copy.
        workload = (self.program("spin"), 3, CORES, 40)
        shares = []
        for recorder in self.recorders:
            run(recorder.command("-F", 5000, "--", *workload))
            summary = self.summary(recorder)
            kept, lost = figure(r"(\d+) samples", summary), figure(r"(\d+) lost", summary)
            shares.append(f"{100 * lost / (kept + lost):.2f}%")
        yield ("5 kHz, every core busy: samples lost", *shares)

    def time_off_cpu(self) -> float:
        folded = (self.perfunwind, "export", "-i", self.ours.output, "--format", "folded")
        events = ("off-cpu", "preempted")
        lines = [line for e in events for line in run((*folded, "--event", e)).stdout.splitlines()]
        return sum(int(line.split()[-1]) for line in lines if ";play;" in line) / 1e9

    def off_cpu(self) -> Iterator[Row]:
        handoff = self.program("handoff")
        # The work in each turn fills up what a handoff leaves of 20 microseconds.
        cost = (
            float(run((handoff, HANDOFFS // 5, 15)).stdout.split()[0]) / (HANDOFFS // 5) * 1e6 - 15
        )
        workload = (handoff, HANDOFFS, max(20 - cost, 0))
        alone, recorded, errors = [], [], []
        for _ in range(3):
            alone.append(float(run(workload).stdout.split()[0]))
            output = run(self.ours.command("--off-cpu", "--", *workload)).stdout
            seconds, waited = map(float, output.split())
            recorded.append(seconds)
            errors.append(self.time_off_cpu() / waited - 1)
        title = f"--off-cpu, {HANDOFFS / statistics.median(alone):,.0f} handoffs a second"
        slowdown = statistics.median(recorded) / statistics.median(alone) - 1
        yield (f"{title}: error against the program's own measure", f"{max(errors, key=abs):+.1%}")
        yield (f"{title}: slowdown", f"{slowdown:.0%}")

    def rotation(self) -> Iterator[Row]:
        churn = (self.program("churn"), SHORT_PROCESSES // 4)
        command = self.ours.command("-a", "--rotate", 1)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            footprints = []
            try:
                for _ in range(4):
                    run(churn)
                    footprints.append(footprint(process.pid))
            finally:
                process.terminate()
        title = f"-a --rotate 1, after each {SHORT_PROCESSES // 4:,} processes"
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
    print("| measure | perfunwind record | perf record |\n|---|---|---|")
    try:
        for part in parts:
            for row in part():
                print("|", " | ".join((*row, "-")[:3]), "|", flush=True)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
