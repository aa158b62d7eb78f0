"""The benchmark's recordings, each made when it is first needed."""

import dataclasses
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "testdata" / "bench"


@dataclasses.dataclass(frozen=True)
class Input:
    """Commands are for the shell, run in the work folder, with $SOURCES set."""

    name: str
    needs: str
    command: str
    build: str = "true"
    perf_options: Sequence[str] = ()

    def record(self, work: Path) -> Path | None:
        """Returns None if a program that it needs is not installed."""
        path = work / f"{self.name}.data"
        if path.exists():
            return path
        if not shutil.which(self.needs):
            return None
        perf = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "10000", "--call-graph", "dwarf"]
        partial = path.with_suffix(".partial")
        environment = os.environ | {"SOURCES": str(SOURCES)}
        for command in (
            ["sh", "-c", self.build],
            [*perf, *self.perf_options, "-o", str(partial), "--", "sh", "-c", self.command],
        ):
            subprocess.run(command, cwd=work, env=environment, check=True)
        return partial.rename(path)


def python(seconds: float) -> str:
    return f'exec ./python "$SOURCES/libraries.py" {seconds}'


# Past any wrapper script, such as a version manager's.
FIND_PYTHON = """ln -sf "$(python3 -c 'import sys; print(sys.executable)')" python"""
COMPILE = '-O2 -std=c++23 -c "$SOURCES/templates.cc" -o /dev/null'
RUSTC = 'rustc -O -g "$SOURCES/collections.rs"'
CROWD = 'gcc -O2 -g -pthread "$SOURCES/crowd.c" -o crowd'
# One object, with all symbols but main made local, is linked 200 times.
COPIES = (
    "g++ -O2 -g -std=c++23 -DKINDS=1 -fno-gnu-unique -r -Wl,--force-group-allocation"
    ' "$SOURCES/copies.cc" -o copy.o && objcopy -G main -W main copy.o'
    " && g++ $(yes copy.o | head -200) -o copies"
)

MAIN = [
    Input("cpython", "python3", python(10), FIND_PYTHON),
    Input("g++", "g++", f"g++ {COMPILE}"),
    Input("short", "gcc", 'for _ in $(seq 500); do gcc -O2 -c "$SOURCES/short.c"; done'),
    Input("rust", "rustc", "./collections 3", RUSTC),
    Input("20mb", "python3", python(0.24), FIND_PYTHON),
]

COMPRESSED = Input("zstd", "python3", python(10), FIND_PYTHON, ["-z"])

WIDE = [
    Input("rustc", "rustc", f"for _ in 1 2 3; do {RUSTC} -o collections2; done"),
    Input("clang", "clang++-22", f"clang++-22 -DKINDS=4 {COMPILE}"),
    Input("node", "node", 'node --perf-basic-prof "$SOURCES/objects.js" 4'),
    Input(
        "java",
        "java",
        "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
        ' "$SOURCES/Streams.java" 3',
    ),
    Input("system", "g++", f"g++ -DKINDS=1 {COMPILE}", perf_options=["-a"]),
    Input(
        "64k",
        "g++",
        f"g++ -DKINDS=1 {COMPILE}",
        perf_options=["-F", "2500", "-m", "4096", "--call-graph", "dwarf,65528"],
    ),
    Input("dwarf", "g++", "./copies", COPIES),
    Input("threads", "gcc", "./crowd threads 5000", CROWD),
    Input("mappings", "gcc", "./crowd mappings 30000", CROWD),
    COMPRESSED,
]

# Ten times as long as the first, for how time and memory grow.
LONG = Input("8gb", "python3", python(100), FIND_PYTHON)
