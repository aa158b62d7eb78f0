"""The recorded command keeps its terminal, signals and exit status."""

import os
import pty
import signal
import subprocess

import pytest
from recording import RECORD, assert_spinning, record, started, wait_until
from support import PERFUNWIND, perfunwind, run, script


def has_samples():
    return os.path.exists("perf.data") and os.path.getsize("perf.data") > 10000


@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -USR1 $$", -signal.SIGUSR1)])
def test_the_status_is_the_commands(ending, status):
    record("-N", "sh", "-c", ending, status=status)


def test_the_command_starts_as_it_would_without_us():
    probe = (
        "sh",
        "-c",
        "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -a; cat",
    )
    given = ("env", "--ignore-signal=HUP", "--block-signal=USR2", "prlimit", "--nofile=1000:")
    expected = run(*given, *probe, input="input").stdout
    assert run(*given, PERFUNWIND, *RECORD, "-N", *probe, input="input").stdout == expected


def test_options_after_the_command_are_its_own():
    assert record("-N", "printf", "%s", "-q", "--", "--help").stdout == "-q----help"


def test_a_daemon_left_behind_does_not_hold_up_the_end():
    daemon = int(record("-N", "sh", "-c", "sleep 1000 >/dev/null 2>&1 & echo $!").stdout)
    os.kill(daemon, signal.SIGKILL)


def test_a_duration_ends_the_command():
    record("-N", "--duration", 0.05, "sleep", 1000)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_completes_the_file_and_reaches_the_command(programs, number):
    command = ("env", "--default-signal", PERFUNWIND, *RECORD, "-N", programs.spin, 100)
    with started(*command, stderr=subprocess.PIPE) as recorder:
        wait_until(has_samples)
        recorder.send_signal(number)
        assert "wrote" in recorder.stderr.read()
        assert recorder.wait() == -number
    assert_spinning(script("perf.data"), 25)


def test_ctrl_c_is_for_the_command_to_interpret(programs):
    master, terminal = pty.openpty()
    shell = f"trap '{programs.spin} 0.05; exit 3' INT; touch ready; while :; do sleep 0.05; done"
    command = (
        "env",
        "--default-signal",
        "setsid",
        "-c",
        PERFUNWIND,
        *RECORD,
        "-N",
        "sh",
        "-c",
        shell,
    )
    with started(*command, stdin=terminal) as recorder:
        wait_until(lambda: os.path.exists("ready"))
        os.write(master, b"\x03")
        assert recorder.wait(120) == 3
    assert_spinning(script("perf.data"), 25)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_a_signal_leaves_a_readable_file_and_the_target_running(programs, number, status):
    with started(programs.spin, 100) as spin:
        with started(PERFUNWIND, *RECORD, "-N", "-p", spin.pid) as recorder:
            wait_until(has_samples)
            recorder.send_signal(number)
            assert recorder.wait(120) == status
        assert spin.poll() is None
    assert_spinning(script("perf.data"), 25)


def test_samples_reach_the_file_while_the_command_is_idle(programs):
    def has_all():
        text = perfunwind("script", "--no-inline", status=None).stdout
        return text.count(" inner+") >= 25

    shell = f"{programs.spin} 0.05; cat"
    with started(PERFUNWIND, *RECORD, "-N", "sh", "-c", shell, stdin=subprocess.PIPE):
        wait_until(has_all)
    assert_spinning(script("perf.data"), 25)


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("-F", "0", "true"),
        ("-F", "9", "-c", "9", "true"),
        ("-a", "-p", "1"),
        ("-m", "2G", "true"),
        ("-o", "", "true"),
        ("--call-graph", "lbr", "true"),
        ("--call-graph", "dwarf,70000", "true"),
        ("--duration", "nan", "true"),
        ("--rotate", "1", "-o", "-", "true"),
    ],
)
def test_wrong_usage(arguments):
    assert "--help" in perfunwind("record", *arguments, status=2).stderr
    assert not os.listdir()
