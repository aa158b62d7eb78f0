"""Each place where a binary or its debug file is looked for."""

import functools
import http.server
import os
import shutil
import threading

import pytest
from scenes import PERFS, build_id, read, record, record_command, record_without_ids, split_debug
from support import need, run


@pytest.mark.parametrize("recorder", [*PERFS, "perfunwind"])
def test_the_recorded_path_and_then_the_cache(programs, recorder):
    programs.install("old")
    record("./program", recorder=recorder, options=())
    read().assert_whole()
    os.unlink("program")
    programs.install("new")
    read().assert_whole()
    os.rename(".debug", "cache")
    read().assert_unknown("is not the recorded file")
    read("--buildid-dir", "cache").assert_whole()


def test_the_cache_of_an_old_perf(programs):
    programs.install("old")
    record("./program")
    known = build_id("program")
    os.renames("program", f".debug/.build-id/{known[:2]}/{known[2:]}")
    read().assert_whole()


@pytest.mark.parametrize("recorder", PERFS)
def test_copies_by_build_id(programs, here, recorder):
    programs.install("old")
    record("./program", recorder=recorder)
    known = build_id("program")
    os.renames("program", "copies/deep/renamed")
    programs.install("new", "copies/program")
    read().assert_unknown(f"program (build id {known}): No such file")
    reading = read("--binary-dir", "absent", "--binary-dir", "copies")
    reading.assert_whole()
    assert "cannot search absent" in reading.messages and "trusting" not in reading.messages

    programs.install("new", f"root{here}/program")
    read("--symfs", "root").assert_unknown(f"not {known}")
    programs.install("old", f"root{here}/program")
    assert "old_inner" in read("--symfs", "root").names()


@pytest.mark.parametrize("recorder", PERFS)
def test_copies_by_name_are_trusted_aloud(programs, here, recorder):
    programs.install("old")
    record_without_ids("./program", recorder=recorder)
    os.unlink("program")
    programs.install("old", "copies/program")
    programs.install("old", f"root{here}/program")
    for options, copy in (("--binary-dir", "copies"), ""), (("--symfs", "root"), here):
        reading = read(*options)
        assert "old_inner" in reading.names()
        assert f"trusting {options[1]}{copy}/program to be {here}/program" in reading.messages


def test_symfs_hides_the_recorded_path(programs):
    programs.install("old")
    record("./program")
    os.mkdir("root")
    read("--symfs", "root").assert_unknown("No such file")


def test_a_deleted_file_is_sought_by_its_name(programs):
    programs.install("old")
    record_without_ids("sh", "-c", "exec 3<program; rm program; exec /proc/self/fd/3")
    assert "/program (deleted))" in read().text
    programs.install("new")
    read().assert_unknown("that was deleted, and this has taken its place")
    programs.install("old", "copies/program")
    read("--binary-dir", "copies").assert_whole()


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_debug_files(programs, here, flags):
    programs.install("old", "program", *flags)
    programs.install("new", "other", *flags)
    split_debug("program", "program.debug")
    split_debug("other", "other.debug")
    record("./program")
    os.rename("program.debug", "right")
    places = {
        "program.debug": (),
        ".debug/program.debug": (),
        "flat/program.debug": ("--debug-dir", "flat"),
        f"tree{here}/program.debug": ("--debug-dir", "tree"),
        "copies/program.debug": ("--binary-dir", "copies"),
    }
    if not flags:
        known = build_id("program")
        places[f"ids/.build-id/{known[:2]}/{known[2:]}.debug"] = ("--debug-dir", "ids")
        places["deep/down/renamed"] = ("--debug-dir", "deep")
    for place, options in places.items():
        os.makedirs(os.path.dirname(place) or ".", exist_ok=True)
        shutil.copy("other.debug", place)
        assert not {"old_inner", "new_inner"} & read(*options).names(), place
        shutil.copy("right", place)
        read(*options).assert_whole()
        os.unlink(place)


def test_a_builds_own_debug_file_is_cached(programs):
    programs.install("old")
    split_debug("program", "program.debug")
    record("./program", recorder="perfunwind", options=())
    programs.install("new")
    split_debug("program", "program.debug")
    read().assert_whole()


def test_more_files_than_may_be_open_are_cached(programs):
    """Each process stays, so that its copy of the program is mapped all along."""
    for number in range(80):
        programs.install("old", f"copies/{number}")
    programs.install("new")
    command = "for each in copies/*; do $each stop & done; sleep 0.5; ./program; kill $(jobs -p)"
    record("true")
    start = (need("prlimit"), "--nofile=128", *record_command("perfunwind"))
    run(*start, need("bash"), "-c", command)
    os.unlink("program")
    read().assert_whole("new")


@pytest.fixture
def server(here):
    """Serves ./served on loopback, and lists the paths that it is asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=here / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        server.asked = asked
        server.environment = os.environ | {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        yield server
        server.shutdown()


def test_debuginfod(programs, server):
    if "libdebuginfod" not in run(need("ldconfig"), "-p").stdout:
        pytest.skip("libdebuginfod is not installed")
    programs.install("old")
    folder = f"served/buildid/{build_id('program')}"
    split_debug("program", f"{folder}/debuginfo", link=False)
    record("./program", recorder="perfunwind", env=server.environment)
    os.rename("program", f"{folder}/executable")
    read().assert_unknown("No such file")
    assert not server.asked
    read(env=server.environment).assert_whole()

    shutil.rmtree(".cache")
    programs.install("new", f"{folder}/executable")
    read(env=server.environment).assert_unknown("No such file")
