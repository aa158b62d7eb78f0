"""An archive gives the same output where nothing else of the recorded machine is left."""

import os
import pathlib
import shutil

import pytest
from scenes import PERFS, pretend_other_machine, read, record, record_without_ids, split_debug
from support import TESTDATA, build, need, perfunwind, run

DETAIL = ("--inline", "--lines")


def assert_archive_suffices(*finding, is_perfs=True):
    """Returns what both readings gave."""
    before = read(*DETAIL, *finding)
    perfunwind("archive", "-o", "archive", *finding)
    shutil.copytree("archive", "moved", symlinks=True)
    for path in pathlib.Path().iterdir():
        if path.name not in ("moved", "perf.data"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    if is_perfs:
        pretend_other_machine()
    assert read(*DETAIL, "--symfs", "moved").text == before.text
    return before


@pytest.mark.parametrize("recorder", [*PERFS, "perfunwind"])
def test_binaries_debug_files_vdso_and_kallsyms(programs, recorder):
    programs.install("old")
    split_debug("program", "debug/program.debug")
    record("./program", "", "vdso", "kernel", recorder=recorder)
    reading = assert_archive_suffices("--debug-dir", "debug", is_perfs=recorder == "perf")
    assert "old_inner" in reading.text and "program.c:" in reading.text and "[vdso]" in reading.text


def test_without_build_ids(programs):
    programs.install("old", "program", "-Wl,--build-id=none")
    split_debug("program", "program.debug")
    record_without_ids("./program", "", "vdso", "kernel")
    assert "old_inner" in assert_archive_suffices().text


def test_two_builds_that_had_one_path(programs):
    steps = [
        f"rm -f program; cp {programs.get(name)} program; ./program" for name in ("old", "new")
    ]
    record("sh", "-c", "; ".join(steps), recorder="perfunwind", options=())
    text = assert_archive_suffices(is_perfs=False).text
    assert "old_inner" in text and "new_inner" in text


def test_a_refused_file_stays_unknown(programs):
    programs.install("old")
    programs.install("new", "other")
    record_without_ids("sh", "-c", "./program; mv other program; ./program")
    text = assert_archive_suffices().text
    assert "old_inner" not in text and "new_inner" in text


def test_split_dwarf(here):
    names = ("-DOUTER=old_outer", "-DINNER=old_inner")
    build("program", "-O1", "-g", "-gsplit-dwarf", *names, TESTDATA / "binary" / "program.c")
    record("./program")
    assert "program.c:" in assert_archive_suffices().text
    assert list(here.glob("moved/**/*.dwo"))


def test_dwz(programs, here):
    programs.install("old")
    programs.install("new", "other")
    run(need("dwz"), "-m", "common", "-M", "common", "program", "other")
    record("./program")
    assert "program.c:" in assert_archive_suffices().text


def test_jit_files(programs):
    pid = int(record(programs.runtime, "map", "pointer").stdout)
    before = read()
    perfunwind("archive", "-o", "archive")
    os.unlink(f"/tmp/perf-{pid}.map")
    assert read("--symfs", "archive").text == before.text and "jit second" in before.text
    shutil.rmtree("archive")
    record(programs.runtime, "dump", "reuse")
    assert "script.js:42" in assert_archive_suffices().text


def test_it_can_be_made_again_but_overwrites_nothing(programs, here):
    programs.install("old")
    record("./program")
    for _ in range(2):
        perfunwind("archive", "-o", "archive")
    programs.install("new")
    record("./program")
    assert "already there" in perfunwind("archive", "-o", "archive", status=1).stderr
    assert pathlib.Path(f"archive{here}/program").read_bytes() == programs.get("old").read_bytes()


def test_what_is_missing_is_counted(programs):
    programs.install("old")
    record("./program", "delete")
    assert "the recorded file: 1" in perfunwind("archive", "-o", "archive").stderr


def test_links_in_the_folder_are_not_followed(programs, here):
    programs.install("old")
    record("./program")
    os.makedirs("archive")
    os.makedirs("outside")
    os.symlink(here / "outside", f"archive/{here.parts[1]}")
    assert "cannot write" in perfunwind("archive", "-o", "archive", status=1).stderr
    assert not os.listdir("outside")
