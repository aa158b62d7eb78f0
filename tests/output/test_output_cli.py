"""What all commands share: usage, exit statuses, messages, and where the output goes."""

import os
import random
import re
import resource
import select
import signal
import subprocess
import time

import pytest
import synthetic
import terminal
from support import PERFUNWIND, perfunwind
from synthetic import sample

COMMANDS = ["archive", "diff", "explain", "export", "record", "report", "script", "table"]
PRINTING = ["script", "report", "export --format folded", "export --format html"]
EXTENSIONS = [".html", ".folded", ".pb.gz", ".json.gz", ".data"]


def test_help_and_version():
    assert re.fullmatch(r"perfunwind \d+\.\d+\.\d+\n", perfunwind("--version").stdout)
    assert re.findall(r"^  (\w+)  ", perfunwind("--help").stdout, re.M) == COMMANDS
    for command in COMMANDS:
        result = perfunwind(command, "--help")
        assert result.stdout.startswith(f"Usage: perfunwind {command} ") and not result.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "Usage"),
        ("frobnicate", "no command"),
        ("script --frobnicate", "unrecognized"),
        ("script my.data", "-i my.data"),
        ("script -F comm,nothing", "no field 'nothing'"),
        ("script -F comm,+pid", "either"),
        ("script --pid 1,x", "--pid needs a number"),
        ("script --jobs 0", "--jobs needs a number"),
        ("script --max-stack -1", "--max-stack needs a number"),
        ("script --time 5", "START,END"),
        ("script --time 5,4", "ends before"),
        ("script --hide (", "bad regular expression"),
        ("export", "give --format"),
        ("export -o x.svg", "give --format"),
        ("export --format svg", "no format 'svg'"),
        ("export -o x.html --weight x", "'period' or 'samples'"),
        ("export -o x.html --wall --weight samples", "--wall adds up time"),
        ("report --tree --callers f", "not both"),
        ("report --min-percent nan", "0 to 100"),
        ("diff one", "two recordings"),
    ],
)
def test_wrong_usage(arguments, complaint):
    result = perfunwind(*arguments.split(), status=2)
    assert complaint in result.stderr and not result.stdout


def test_default_input_and_perfs_options(tmp_path):
    assert "perf.data: No such file" in perfunwind("script", cwd=tmp_path, status=1).stderr
    synthetic.write(tmp_path, [sample("main")], "perf.data")
    assert " main+0x8 " in perfunwind("script", "-f", "--force", "--no-inline", cwd=tmp_path).stdout


def test_standard_input(recording):
    data = recording.path.read_bytes()
    piped = perfunwind("script", "-i", "-", *recording.options, input=data, text=False)
    assert piped.stdout.decode() == recording.output("script")


def test_a_hostile_path_stays_text_in_a_message():
    assert r"a\x1b[2J\x0ab" in perfunwind("script", "-i", "a\x1b[2J\nb", status=1).stderr


@pytest.mark.parametrize("command", PRINTING)
def test_summary(tmp_path, command):
    recording = synthetic.write(tmp_path, [sample("a"), sample("", is_broken=True)])
    summary = recording.run(*command.split()).stderr.splitlines()[-1]
    assert re.match(r"perfunwind: 2 samples, 0.0% whole stacks.* file missing", summary)
    assert "samples" not in recording.run(*command.split(), "-q").stderr


@pytest.fixture
def clean(tmp_path):
    """A recording that gives no warning, with more output than a buffer or a pipe holds."""
    generator = random.Random(3)
    stacks = [[f"{'f' * 50}{generator.randrange(500)}" for _ in range(8)] for _ in range(1000)]
    return synthetic.write(tmp_path, [synthetic.Sample(tuple(stack)) for stack in stacks])


@pytest.mark.parametrize("command", [*PRINTING, "export --format perf", "script --help"])
def test_closed_pipe_and_full_disk(clean, command):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed, open("/dev/full", "w") as full:
        assert clean.run(*command.split(), stdout=closed).stderr == ""
        message = clean.run(*command.split(), stdout=full, status=1).stderr
    assert message.endswith("standard output: No space left on device\n")
    assert message.count("\n") == 1


def feed(pipe, recording, until):
    """Writes a recording that goes on until a condition holds."""
    one = synthetic.Sample((synthetic.LOAD_ADDRESS + synthetic.TEXT_START,))
    one_round = synthetic.sample_record(one, 6_000_000_000, 1, {}) * 200
    deadline = time.monotonic() + 60
    pipe.write(recording.path.read_bytes())
    while not until():
        assert time.monotonic() < deadline
        pipe.write(one_round + synthetic.record(68, b""))
        time.sleep(0.02)


def test_progress_is_shown_on_a_terminal_and_then_erased(clean):
    command = ["export", "-i", "-", "-o", clean.path.with_name("out.folded")]
    with terminal.started(*command, stdin=subprocess.PIPE, bufsize=0) as (process, screen):
        feed(process.stdin, clean, lambda: select.select([screen], [], [], 0)[0])
        process.stdin.close()
        text = terminal.read_all(screen)
    progress = r"(\rperfunwind: \d+ samples\x1b\[K)+\r\x1b\[K"
    assert re.fullmatch(progress + r"perfunwind: \d+ samples, .*\n", text)


def test_closed_descriptors(recording, samples):
    output = recording.path.with_name("closed.folded")
    recording.run("export", "-o", output, preexec_fn=lambda: os.closerange(0, 3))
    assert synthetic.parse_folded(output.read_text()) == synthetic.expected_folded(samples)
    result = recording.run("script", preexec_fn=lambda: os.close(1), status=1)
    assert "cannot write to standard output" in result.stderr


def test_binary_formats_are_not_sent_to_a_terminal(clean):
    assert "give -o FILE" in terminal.run("export", "-i", clean.path, "--format", "pprof")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_failed_export_changes_nothing(clean, tmp_path, extension):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / f"old{extension}").write_text("as it was")
    before = contents(tmp_path)
    for name in "old", "new":
        output = tmp_path / f"{name}{extension}"
        result = clean.run("export", "-o", output, preexec_fn=limit_files, status=1)
        assert f"{output}: File too large" in result.stderr
        clean.run("export", "-o", output, "--event", "absent", status=1)
        perfunwind("export", "-i", clean.library, "-o", output, status=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_nothing(clean, tmp_path, number):
    before = contents(tmp_path)
    command = [PERFUNWIND, "export", "-i", "-", "-o", tmp_path / "out.html"]
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, **default) as process:
        feed(process.stdin, clean, lambda: len(os.listdir(tmp_path)) > len(before))
        process.send_signal(number)
        assert process.wait(60) == -number
    assert contents(tmp_path) == before


def test_the_input_is_never_the_output(clean, tmp_path):
    (tmp_path / "symbolic.html").symlink_to(clean.path)
    os.link(clean.path, tmp_path / "hard.folded")
    before = contents(tmp_path)
    for name in clean.path.name, "symbolic.html", "hard.folded":
        assert "is the input" in clean.run("export", "-o", tmp_path / name, status=1).stderr
    with open(clean.path) as source, open(clean.path, "a") as end:
        perfunwind("export", "-i", "-", "-o", clean.path, stdin=source, status=1)
        assert (
            "is the input" in clean.run("export", "--format", "html", stdout=end, status=1).stderr
        )
    assert contents(tmp_path) == before


def test_a_replaced_file_keeps_its_link_and_mode(clean, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.folded"
    target.touch(0o600)
    link.symlink_to(target)
    clean.export(link.name)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert synthetic.parse_folded(target.read_text()) == clean.folded()


def test_the_format_option_overrides_the_extension(clean):
    text = clean.export("out.html", "--format", "folded").read_text()
    assert synthetic.parse_folded(text) == clean.folded()


def test_damage_fails_but_what_came_before_is_shown(tmp_path):
    recording = synthetic.write(tmp_path, [sample("a"), sample("b")])
    with open(recording.path, "ab") as file:
        file.write(b"\x09\0\0\0\0\0\x04\0" + bytes(100))  # Shorter than its own header.
    recording.run("export", "-o", tmp_path / "out.folded", status=1)
    assert (tmp_path / "out.folded").read_text() == "app;a 1000000\napp;b 1000000\n"
    assert "2 samples" in recording.run("report", status=1).stdout
    assert not perfunwind("diff", recording.path, recording.path, status=1).stdout
