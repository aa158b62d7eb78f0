"""Names as the commands print them, for real recordings."""

import re
import shutil

import pytest
from names import SOURCES, functions
from support import build, need, parse_script, perf_record, perfunwind, run, script


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The program and its recording."""
    folder = tmp_path_factory.mktemp("busy")
    program = build(folder / "busy", "-O1", "-g", "-no-pie", SOURCES / "busy.cc", compiler="g++")
    return program, perf_record(folder / "perf.data", program)


def folded(recording, *options):
    text = perfunwind("export", "--format", "folded", "-i", recording, *options).stdout
    return {line.rsplit(" ", 1)[0] for line in text.splitlines()}


def below_main(recording, *options):
    return {stack.partition(";main;")[2] for stack in folded(recording, *options)}


def line_of(comment):
    lines = (SOURCES / "busy.cc").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def test_callers_are_looked_up_at_the_call(recorded):
    stacks = below_main(recorded[1])
    assert {stack for stack in stacks if stack.endswith(("add(int)", "multiply(int)"))} == {
        "busy::both();busy::first();add(int)",
        "busy::both();busy::second();multiply(int)",
    }


def test_no_inline_and_no_demangle(recorded):
    assert "busy::both();add(int)" in below_main(recorded[1], "--no-inline")
    assert "_ZN4busy4bothEv;_ZN4busy5firstEv;_ZL3addi" in below_main(recorded[1], "--no-demangle")


def test_lines(recorded):
    text = perfunwind("script", "--lines", "-i", recorded[1]).stdout
    pattern = (
        r"busy::(\w+)\(\)\+0x.*\n  busy.cc:(\d+) \(inlined\)\n.* busy::both.*\n  busy.cc:(\d+)"
    )
    assert set(re.findall(pattern, text)) == {
        (name, str(line_of(f"{name} calls")), str(line_of(f"both calls {name}")))
        for name in ["first", "second"]
    }


def test_stripped_code_is_grouped_by_function(recorded, tmp_path):
    program, recording = recorded
    stripped = tmp_path / program.relative_to("/")
    stripped.parent.mkdir(parents=True)
    run(need("strip"), shutil.copy(program, stripped))
    stacks = folded(recording, "--symfs", tmp_path, "--buildid-dir", tmp_path)
    shown = {int(at, 16) for at in re.findall(r";busy\+(0x\w+)", "\n".join(stacks))}
    for name in ["_ZL3addi", "_ZL8multiplyi", "_ZN4busy4bothEv", "main"]:
        code = functions(program)[name]
        assert shown & set(code) == {code.start}


KEEP_DEBUG = "objcopy --only-keep-debug --compress-debug-sections busy busy.debug"
LINK_DEBUG = "objcopy -S --add-gnu-debuglink=busy.debug busy"


@pytest.mark.parametrize(
    "compiler, commands",
    [
        ("g++ -gsplit-dwarf", []),
        ("clang++ -gsplit-dwarf", ["llvm-dwp -e busy -o busy.dwp", "rm busy.dwo"]),
        ("g++", ["cp busy twin", "dwz -m common -M common busy twin", KEEP_DEBUG, LINK_DEBUG]),
    ],
    ids=["dwo", "dwp", "dwz, compressed"],
)
def test_dwarf_in_other_files(tmp_path, compiler, commands):
    compile_and_link = [f"{compiler} -O1 -g -c busy.cc", "g++ busy.o -o busy"]
    shutil.copy(SOURCES / "busy.cc", tmp_path)
    for tool, *arguments in map(str.split, compile_and_link + commands):
        run(need(tool), *arguments, cwd=tmp_path)
    stacks = below_main(perf_record(tmp_path / "perf.data", tmp_path / "busy"))
    assert any(stack.startswith("busy::both();busy::first();add") for stack in stacks)


def test_symbols_are_perfs_but_for_aliases(recorded):
    """Old perf gives user frames as file offsets, so frames are matched by their place."""
    program, recording = recorded
    perf = run(need("perf"), "script", "--no-inline", "--no-demangle", "-i", recording)
    ours = script(recording, "--no-inline", "--no-demangle")
    compared = 0
    for mine, theirs in zip(ours, parse_script(perf.stdout), strict=True):
        for a, b in zip(mine.frames, theirs.frames, strict=False):
            if a.module == b.module == str(program) and not a.symbol.endswith("@plt"):
                assert (a.symbol, a.offset) == (b.symbol, b.offset)
                compared += 1
    assert compared > len(ours)
