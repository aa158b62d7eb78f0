"""What is written, who can read it, and what becomes of the recorded binaries."""

import os
import shutil
import stat
import subprocess

import pytest
from recording import (
    RECORD,
    assert_spinning,
    header,
    need_namespaces,
    plugin,
    record,
    sample_count,
    started,
)
from support import PERFUNWIND, TESTDATA, build, need, parse_script, perfunwind, run, script


def test_the_commands_of_cargo_flamegraph(programs):
    options = ("-F", 997, "--call-graph", "dwarf,64000", "-g", "-o", "out")
    perfunwind("record", *options, programs.spin, 0.05, "1")
    assert_spinning(script("out", "--force"), 25)
    assert_spinning(script("out", "--force", "--no-inline"), 25)


@pytest.mark.parametrize("perf", ["perf", "perf-new"])
@pytest.mark.parametrize("options", [(), ("-z",), ("--raw",)])
def test_perf_reads_the_file(programs, perf, options):
    count = sample_count(record("-N", *options, programs.spin, 0.03))
    result = run(need(perf), "script", "--no-inline")
    assert not result.stderr
    samples = parse_script(result.stdout)
    assert len(samples) == count
    assert_spinning(samples, 15)
    assert "inner" in run(perf, "report", "--stdio", "--no-inline").stdout


def test_samply_reads_the_file(programs, here):
    record("-N", programs.spin, 0.03)
    run(need("samply"), "import", "--save-only", "-o", "out.json", "perf.data")
    assert str(programs.spin) in (here / "out.json").read_text()


def callers_of_inner(recording):
    samples = [sample for sample in script(recording) if sample.chain[-1:] == ["inner"]]
    return {tuple((f.symbol, f.offset, f.module) for f in s.user_frames[1:]) for s in samples}


def test_a_raw_recording_unwinds_to_the_same_chains(programs):
    record("-N", "--raw", "-o", "raw", programs.spin, 0.05)
    record("-N", "-o", "small", programs.spin, 0.05)
    assert_spinning(script("raw"), 25)
    assert callers_of_inner("raw") == callers_of_inner("small")
    assert os.path.getsize("raw") > 5 * os.path.getsize("small")


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_stream_is_kept_apart_from_the_commands_output(programs, name):
    result = record("-N", "-o", name, "sh", "-c", f"echo hello; {programs.spin} 0.05", text=False)
    assert b"hello" in result.stderr
    text = perfunwind("script", "-i", "-", input=result.stdout, text=False).stdout.decode()
    assert_spinning(parse_script(text), 25)
    assert not os.listdir()


@pytest.mark.parametrize("perf", ["perf", "perf-new"])
def test_perf_reads_a_stream(programs, perf):
    stream = record("-N", "-o", "-", programs.spin, 0.03, text=False).stdout
    text = run(need(perf), "script", "--no-inline", "-i", "-", input=stream, text=False).stdout
    assert_spinning(parse_script(text.decode()), 15)


def test_a_named_pipe_with_no_reader_can_be_given_up():
    os.mkfifo("pipe")
    result = run("timeout", "-k", 60, 0.2, PERFUNWIND, *RECORD, "-o", "pipe", "true", status=124)
    assert not result.stderr


def test_a_closed_pipe_ends_it_quietly(programs):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started(PERFUNWIND, *RECORD, "-N", "-o", "-", programs.spin, 100, **pipes) as recorder:
        os.read(recorder.stdout.fileno(), 1)
        recorder.stdout.close()
        assert (recorder.stderr.read(), recorder.wait()) == ("", 0)


def test_the_file_is_private_and_an_older_one_is_kept(here):
    (here / "perf.data").write_text("older")
    assert not record("-q", "-N", "true").stderr
    assert stat.S_IMODE(os.stat("perf.data").st_mode) == 0o600
    assert (here / "perf.data.old").read_text() == "older"
    assert sorted(os.listdir()) == ["perf.data", "perf.data.old"]


def test_a_command_that_cannot_run_leaves_older_files_alone(here):
    (here / "perf.data").write_text("older")
    assert "cannot run ./absent" in record("./absent", status=127).stderr
    assert [path.read_text() for path in here.iterdir()] == ["older"]


def test_a_command_is_not_run_without_a_place_to_write():
    assert "cannot create no/file" in record("-o", "no/file", "touch", "ran", status=1).stderr
    assert not os.listdir()


def test_a_full_disk_leaves_a_readable_file_and_the_command_running(programs):
    need_namespaces()
    written = "until [ $(stat -c %s disk/out) -gt 4000 ]; do sleep 0.1; done"
    fill = "cat /dev/zero >disk/filler"
    command = f"{programs.spin} 0.05; {written}; {fill}; {programs.spin} 0.1; echo finished"
    inside = 'mount -t tmpfs -o size=1M none disk && "$@"; echo $?; cp disk/out .'
    os.mkdir("disk")
    recorder = (PERFUNWIND, *RECORD, "-N", "-o", "disk/out", "sh", "-c", command)
    result = run("unshare", "-m", "sh", "-c", inside, "sh", *recorder)
    assert result.stdout == "finished\n1\n"
    assert "cannot write disk/out: No space left" in result.stderr
    assert_spinning(script("out"), 5)


def test_a_failure_to_write_does_not_make_a_duration_endless(programs):
    limit = (need("prlimit"), "--fsize=3000")
    result = run(
        *limit, PERFUNWIND, *RECORD, "-N", "--duration", 1000, programs.spin, 1000, status=1
    )
    assert "recorded until then is in perf.data" in result.stderr
    script("perf.data")


def test_an_export_keeps_the_recording_beside_it(programs, here):
    record("-N", "-o", "out.folded", programs.spin, 0.03)
    assert ";worker;descend;outer;inner " in (here / "out.folded").read_text()
    assert_spinning(script("out.data"), 15)


@pytest.mark.parametrize(
    ("extension", "magic"), [("html", b"<!"), ("pb.gz", b"\x1f\x8b"), ("json.gz", b"\x1f\x8b")]
)
def test_an_export_follows_even_a_command_that_failed(programs, here, extension, magic):
    record("-N", "-o", f"a.b.{extension}", "sh", "-c", f"{programs.spin} 0.01; exit 3", status=3)
    assert sorted(os.listdir()) == sorted(["a.b.data", f"a.b.{extension}"])
    assert (here / f"a.b.{extension}").read_bytes().startswith(magic)


def test_a_series_does_not_carry_on_what_has_exited(programs, here):
    rotated = "set -- *; n=$#; while [ $# -lt $((n + 3)) ]; do sleep 0.1; set -- *; done"
    record("-N", "--rotate", 0.1, "sh", "-c", f"{programs.churn} 100; {rotated}")
    contents = [path.read_bytes() for path in sorted(here.iterdir())]
    path = os.fsencode(programs.churn) + b"\0"
    assert any(path in each for each in contents) and path not in contents[-1]


def test_each_file_of_a_series_is_complete(programs, here):
    result = record("-N", "--rotate", 0.1, "sh", "-c", f"sleep 0.1; {programs.spin} 0.25 2; true")
    files = sorted(here.iterdir())
    assert len(files) > 2 and all(path.name.startswith("perf.data.2") for path in files)
    samples = [sample for path in files for sample in script(path)]
    assert len(samples) == sample_count(result)
    assert_spinning(samples, 250)
    assert {header(sample).comm for sample in samples if "inner" in sample.chain} == {"spin"}
    times = [header(sample).time for sample in samples]
    assert times == sorted(times)


def test_a_rebuilt_program_is_named_from_the_cache(programs):
    shutil.copy(programs.spin, "program")
    record("./program", 0.05)
    shutil.copyfile(programs.churn, "program")
    assert_spinning(script("perf.data"), 25)
    assert_spinning(parse_script(run(need("perf"), "script", "--no-inline").stdout), 25)


def test_the_cache_has_the_vdso_and_each_binary_on_a_stack(programs, here):
    record("-N", programs.spin, 0.01)
    assert not (here / ".debug").exists()
    record(programs.spin, 0.01)
    cached = {path.parent.parent.name for path in (here / ".debug").rglob("*") if path.is_file()}
    assert {"[vdso]", "spin", "libc.so.6"} <= cached


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("install", ["mv", "cp"])
def test_two_builds_with_one_path_are_told_apart(programs, here, install, build_id):
    plugin(here / "a.so", "first", build_id)
    plugin(here / "b.so", "second", build_id)
    steps = [
        f"{install} {file}.so lib.so; {programs.loader} 1 0.1 none ./lib.so {name}; sleep 0.3"
        for file, name in (("a", "first"), ("b", "second"))
    ]
    record("sh", "-c", "; ".join(steps))
    samples = [sample for sample in script("perf.data") if sample.chain[-1:] == ["inner"]]
    assert {(header(s).comm, s.chain[-3]) for s in samples} == {(n, n) for n in ("first", "second")}


def test_a_deleted_program_is_unwound(programs, here):
    shutil.copy(programs.spin, "program")
    with started("./program", 100) as spin:
        os.unlink("program")
        record("-p", spin.pid, "--", programs.spin, 0.1)
    assert_spinning(script("perf.data"), 10)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_deleted_library_is_unwound(programs, here, build_id):
    if os.geteuid() != 0:
        pytest.skip("only root can open a deleted library")
    record(programs.loader, 1, 0.3, "delete", plugin(here / "a.so", "first", build_id), "first")
    chains = [sample.chain for sample in script("perf.data") if "inner" in sample.chain]
    assert len(chains) > 100 and {(c[0], c[-3]) for c in chains} == {("_start", "first")}


def test_a_program_in_another_mount_namespace_is_unwound(programs, here):
    (here / "private").mkdir()
    inside = f"mount -t tmpfs none private && cp {programs.spin} private && private/spin 0.2"
    need_namespaces()
    record("unshare", "-m", "sh", "-c", inside)
    assert_spinning(script("perf.data"), 100)


def test_a_library_that_is_truncated_meanwhile_does_no_harm(programs, here):
    record(programs.loader, 1, 0.02, "truncate", plugin(here / "a.so", "first"), "first")
    chains = [sample.chain for sample in script("perf.data") if header(sample).comm == "first"]
    assert chains and all("first" in chain for chain in chains if "inner" in chain)


@pytest.fixture
def plain(here):
    source = TESTDATA / "record" / "spin.c"
    return build(here / "plain", "-O1", "-pthread", "-Wl,--build-id=none", source)


def test_a_program_without_a_build_id_is_named_from_the_cache(programs, plain):
    record(plain, 0.03)
    assert_spinning(parse_script(run(need("perf"), "script", "--no-inline").stdout), 15)
    shutil.copyfile(programs.churn, plain)
    assert_spinning(script("perf.data"), 15)
    perfunwind("archive", "-o", "files")
    assert script("perf.data", "--symfs", "files", "--buildid-dir", "none") == script("perf.data")


def test_an_overwritten_program_is_refused_though_the_recording_seems_newer(programs, plain):
    record("-N", plain, 0.03)
    assert_spinning(script("perf.data"), 15)
    shutil.copyfile(programs.loader, plain)
    os.utime("perf.data")
    result = perfunwind("script")
    assert "is not the recorded file" in result.stderr
    frames = [frame for sample in parse_script(result.stdout) for frame in sample.frames]
    assert {frame.symbol for frame in frames if frame.module == str(plain)} == {"[unknown]"}
