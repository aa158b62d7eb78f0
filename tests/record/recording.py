"""What the recorder's tests share: its workloads, and ways to run it."""

import collections
import contextlib
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import time

import pytest
from support import PERFUNWIND, TESTDATA, build, need, perfunwind, run

PARANOID = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
RECORD = ("record", "-e", "cpu-clock")
SPIN_CHAIN = ["worker", "descend", "outer", "inner"]

Header = collections.namedtuple("Header", "comm tid cpu time period event")
HEADER_LINE = re.compile(r" *(.*?) +(-?\d+) +(?:\[(\d+)\] +)?([\d.]+): +(\d+)? *(\S+):(?: |$)")


def header(sample):
    comm, tid, cpu, seconds, period, event = HEADER_LINE.match(sample.header).groups()
    return Header(comm, int(tid), cpu and int(cpu), float(seconds), int(period or 1), event)


def record(*arguments, **options):
    return perfunwind(*RECORD, *arguments, **options)


def sample_count(result):
    return int(re.search(r"(\d+) samples?,", result.stderr)[1])


def assert_spinning(samples, least):
    """Enough samples are in spin's loop, and each of those has its exact chain."""
    chains = [sample.chain for sample in samples if sample.chain[-1:] == ["inner"]]
    assert len(chains) >= least
    for chain in chains:
        assert chain[-4:] == SPIN_CHAIN and re.search("start|clone", chain[0]), chain


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def need_permission(*options):
    result = perfunwind(*RECORD, *options, "-N", "-o", "/dev/null", "true", status=None)
    if re.search("not permitted|seccomp|tracefs|no perf_event_open", result.stderr):
        pytest.skip(result.stderr)


def need_namespaces():
    if run(need("unshare"), "-pf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make namespaces")


class Programs:
    """Builds each workload once, where any user can run it."""

    def __init__(self, folder):
        self.folder = folder

    def __getattr__(self, name):
        path = self.folder / name
        if name == "perfunwind" and not path.exists():
            shutil.copy(PERFUNWIND, path)
        if not path.exists():
            source = TESTDATA / "record" / f"{name}.c"
            build(path, "-O1", "-pthread", "-Wl,--build-id", source, "-ldl")
        return path


@contextlib.contextmanager
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield pathlib.Path(folder)


def as_ordinary_user(programs, *arguments, before=(), **options):
    """Runs perfunwind without privileges, at the level of paranoia that most systems have."""
    if PARANOID != 2:
        pytest.skip("perf_event_paranoid is not 2")
    if os.geteuid() == 0:
        before = (*before, need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups")
    return run(*before, programs.perfunwind, *arguments, **options)


def plugin(path, name, build_id="sha1"):
    source = TESTDATA / "record" / "plugin.c"
    flags = ["-O1", "-shared", "-fPIC", f"-Wl,--build-id={build_id}", f"-DNAME={name}"]
    return build(path, *flags, source)
