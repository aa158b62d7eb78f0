"""What an ordinary user gets, and what is said when the system refuses."""

import os
import re
import subprocess

import pytest
from recording import RECORD, as_ordinary_user, assert_spinning, header, started
from support import PERFUNWIND, need, run, script


def test_an_ordinary_user_gets_user_frames(programs):
    as_ordinary_user(programs, "record", programs.spin, 0.05)
    samples = script("perf.data")
    assert_spinning(samples, 25)
    assert all(header(s).event.endswith(":u") and s.frames == s.user_frames for s in samples)


def test_little_locked_memory_makes_for_smaller_copies(programs):
    limit = (need("prlimit"), "--memlock=0")
    result = as_ordinary_user(programs, *RECORD, programs.spin, 0.02, before=limit, status=None)
    assert "sysctl kernel.perf_event_mlock_kb=" in result.stderr
    if not result.returncode:  # Or else the user's other recordings have all that may be locked.
        assert 8192 <= int(re.search(r"copying (\d+) bytes", result.stderr)[1]) < 65528


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["-a"], "sysctl kernel.perf_event_paranoid=0"),
        (["--off-cpu"], "sysctl kernel.perf_event_paranoid=1"),
        (["-e", "cpu-clock:k"], "sysctl kernel.perf_event_paranoid=1"),
        (["-e", "cs"], "sysctl kernel.perf_event_paranoid=1"),
        (["-m", "1G"], "sysctl kernel.perf_event_mlock_kb="),
        (["-e", "nonsense"], "unknown event 'nonsense'"),
        (["-e", "cpu-clock:z"], "unknown modifier"),
        (["-e", "no:such"], "tracepoint"),
        (["-k", "sundial"], "unknown clock"),
        (["-C", "8000"], "CPU 8000 is not online"),
        (["-C", "1-"], "not a list of CPUs"),
        (["-p", "2147483647"], "no process 2147483647"),
        (["-m", "1"], "larger -m"),
    ],
)
def test_a_refusal_names_its_remedy_and_runs_nothing(programs, here, options, remedy):
    limit = (need("prlimit"), "--memlock=65536")
    result = as_ordinary_user(programs, *RECORD, *options, "touch", "ran", before=limit, status=1)
    assert remedy in result.stderr
    assert not list(here.iterdir())


def test_another_users_process_is_refused(programs):
    if os.geteuid() != 0:
        pytest.skip("there is no other user's process to hand")
    result = as_ordinary_user(programs, *RECORD, "-p", os.getpid(), status=1)
    assert "another user's" in result.stderr


def test_seccomp_is_named(programs):
    assert "seccomp" in run(programs.filtered, PERFUNWIND, "record", "true", status=1).stderr


def test_the_limit_on_open_files_is_named(programs):
    with started(programs.relay, 50, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        relay.stdout.readline()
        limit = f"--nofile={2 * os.cpu_count() + 100}"
        result = run(need("prlimit"), limit, PERFUNWIND, *RECORD, "-p", relay.pid, status=1)
    assert "ulimit -n" in result.stderr


def test_a_recording_that_would_leave_no_file_for_binaries_is_refused():
    result = run(need("prlimit"), "--nofile=30", PERFUNWIND, *RECORD, "true", status=1)
    assert "ulimit -n" in result.stderr
