"""What these tests share: programs, their recordings, and what is read from those."""

import contextlib
import dataclasses
import os
import pathlib
import platform
import re
import shutil
import subprocess
import time

import pytest
from support import PERFUNWIND, TESTDATA, build, need, parse_script, perfunwind, run

# `perf-new` is a second perf, recent enough to put build ids in its mappings.
PERFS = ("perf", "perf-new")
NOBODY = 65534


class Programs:
    """Builds each program once. `old` and `new` differ only in their names and build ids."""

    def __init__(self, folder):
        self.folder = folder

    def get(self, name, *flags, source="program.c"):
        path = self.folder / "".join((name, *flags))
        names = (f"-DOUTER={name}_outer", f"-DINNER={name}_inner")
        if not path.exists():
            build(path, "-O1", "-g", "-Wl,--build-id", *names, *flags, TESTDATA / "binary" / source)
        return path

    def install(self, name, path="program", *flags):
        """Writes over the file at the path, as `cp` does."""
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        shutil.copy(self.get(name, *flags), path)

    @property
    def runtime(self):
        if platform.machine() != "x86_64":
            pytest.skip("the runtime makes x86-64 code")
        return self.get("runtime", "-fno-omit-frame-pointer", source="runtime.c")


def record_command(recorder="perf", *options, output="perf.data", event="cpu-clock:u"):
    if recorder == "perfunwind":
        start = (PERFUNWIND, "record")
    else:
        start = (need(recorder), "record", "--no-bpf-event", "--call-graph", "dwarf")
    return [str(word) for word in (*start, "-e", event, "-F", 2999, *options, "-o", output)]


def record(*command, recorder="perf", options=("-N",), output="perf.data", **rest):
    event = "cpu-clock" if "kernel" in command else "cpu-clock:u"  # The kernel is slow to name.
    start = record_command(recorder, *options, output=output, event=event)
    result = run(*start, "--", *command, status=None, **rest)
    if result.returncode and re.search("paranoid|No permission|not permitted", str(result.stderr)):
        pytest.skip("sampling is not permitted")
    assert result.returncode == 0, result.stderr
    return result


def record_without_ids(*command, recorder="perf"):
    options = ("-N", "-B", *["--no-buildid-mmap"] * (recorder == "perf-new"))
    return record(*command, recorder=recorder, options=options)


@dataclasses.dataclass
class Reading:
    text: str
    messages: str

    @property
    def samples(self):
        return parse_script(self.text)

    def frames(self, module):
        frames = [frame for sample in self.samples for frame in sample.frames]
        return [frame for frame in frames if module in frame.module]

    def names(self, module="/program"):
        return {frame.symbol for frame in self.frames(module)}

    def assert_whole(self, name="old"):
        """There are samples in the build's own code, and each has its exact chain."""
        chains = [s.chain for s in self.samples if s.chain[-1:] == [f"{name}_inner"]]
        assert chains, self.messages
        for chain in chains:
            assert (chain[0], *chain[-3:-1]) == ("_start", "main", f"{name}_outer")

    def assert_unknown(self, message, module="/program"):
        assert self.names(module) == {"[unknown]"}
        assert message in self.messages


def read(*options, recording="perf.data", **rest):
    result = perfunwind("script", "--no-inline", "-i", recording, *options, **rest)
    return Reading(result.stdout, result.stderr)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", path).stdout)[1]


def split_debug(path, debug, link=True):
    """Moves a program's symbols and DWARF to a file of their own."""
    os.makedirs(os.path.dirname(debug) or ".", exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", path, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, path)


def edit_recording(old, new):
    """Replaces bytes of perf.data, and keeps its time."""
    path = pathlib.Path("perf.data")
    before, data = path.stat(), path.read_bytes()
    assert old in data and len(old) == len(new)
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def pretend_other_machine():
    """Makes perf.data name another host, and another build and release of the kernel."""
    host, release = (text.encode() + b"\0" for text in (os.uname().nodename, os.uname().release))
    edit_recording(b"\x40\0\0\0" + host, b"\x40\0\0\0" + b"?" + host[1:])
    edit_recording(release, release[:-2] + b"?\0")
    for line in run("perf", "buildid-list", "-i", "perf.data", status=None).stdout.splitlines():
        if re.match(r"\w{40} .*(\[kernel|vmlinux)", line):
            known = bytes.fromhex(line.split()[0])
            edit_recording(known, known[::-1])


def need_root():
    if os.geteuid() != 0:
        pytest.skip("only root can do this")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()
