"""Real runtimes and real assembly: Go, node, Java, CPython, OpenSSL and zstd."""

import pathlib
import re
import shlex

import pytest
from chains import SOURCES, X86_64_ONLY, check, check_whole, record_all, stacks_by_thread
from support import BUILD, build, need, run

pytestmark = X86_64_ONLY

LARGE_COPY = ("-N", "--call-graph", "dwarf,16384")


def record(folder, *command, rename=str, options=LARGE_COPY, frequency=999):
    """The stacks of all the command's threads. Removes the perf map that it leaves in /tmp."""
    words = shlex.join(map(str, command))
    commands = [f"cd {shlex.quote(str(folder))}", "echo $$ >pid", f"exec {words}"]
    recording = record_all(folder, commands, options=options, frequency=frequency)
    try:
        return sum(stacks_by_thread(recording, rename).values(), [])
    finally:
        pid = int((folder / "pid").read_text())
        for name in f"perf-{pid}.map", f"jit-{pid}.dump":
            pathlib.Path("/tmp", name).unlink(missing_ok=True)


@pytest.mark.parametrize("strip", ["", "-s -w"])
def test_go(tmp_path, strip):
    program = tmp_path / "chain"
    run(need("go"), "build", f"-ldflags={strip}", "-o", program, SOURCES / "chain.go")
    stacks = record(tmp_path, program, rename=lambda name: name.removesuffix(".abi0"))
    check(
        stacks,
        "main.inner",
        "runtime.goexit runtime.main main.main main.outer main.middle main.inner",
    )
    # What lies beyond these is another stack's.
    switches = {"runtime.mcall", "runtime.morestack", "runtime.systemstack"}
    outermost = [stack.frames[0].symbol for stack in stacks if stack.frames]
    assert "runtime.mcall" in outermost
    assert not switches & {frame.symbol for stack in stacks for frame in stack.frames[1:]}


@pytest.mark.parametrize("flags", ["--perf-basic-prof", "--perf-prof"])
def test_node(tmp_path, flags):
    options = [
        flags,
        "--no-turbo-inlining",
        "--no-maglev-inlining",
        "--interpreted-frames-native-stack",
    ]
    stacks = record(
        tmp_path,
        need("node"),
        *options,
        SOURCES / "chain.js",
        rename=lambda name: re.sub(r"^\w+:\W*(\w+) .*chain\.js.*", r"\1", name),
    )
    check(stacks, "inner", "_start * outer middle inner")


def test_node_with_its_frame_taken_down(tmp_path):
    command = [need("node"), "--perf-basic-prof", SOURCES / "sort.js"]
    stacks = record(tmp_path, *command, options=["-N", "--call-graph", "dwarf,512"], frequency=9999)
    busy = [stack for stack in stacks if stack.frames and "compare " in stack.frames[-1].symbol]
    assert len(busy) >= 50 and [stack for stack in busy if len(stack.frames) == 1] == []


def test_java(tmp_path):
    options = """-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit
        -XX:-Inline -Xcomp -XX:CompileCommand=compileonly,Chain::* -XX:-UsePerfData"""
    run(need("javac"), "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, SOURCES / "Chain.java")
    stacks = record(
        tmp_path,
        need("java"),
        *options.split(),
        "Chain",
        rename=lambda name: re.sub(r".* Chain\.(\w+)\(.*", r"\1", name),
    )
    check(stacks, "inner", "* main? outer middle inner")


@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_python(tmp_path, option):
    # Past any wrapper script. PYENV_VERSION tells pyenv's which version is meant.
    find = [need("python3.13"), "-c", "import sys; print(sys.executable)"]
    found = run("env", "PYENV_VERSION=3.13", *find, status=None)
    if found.returncode:
        pytest.skip("Python 3.13 does not run")
    stacks = record(
        tmp_path,
        found.stdout.strip(),
        "-SX",
        option,
        SOURCES / "chain.py",
        rename=lambda name: re.sub(r"py::(\w+):.*chain\.py", r"\1", name),
    )
    for stack in stacks:  # Samples are in the interpreter, on behalf of the last function.
        symbols = [frame.symbol for frame in stack.frames]
        if "inner" in symbols:
            del stack.frames[symbols.index("inner") + 1 :]
    check(stacks, "inner", "_start * outer * middle * inner")


@pytest.fixture(scope="module")
def short_alarm(tmp_path_factory):
    library = tmp_path_factory.mktemp("alarm") / "alarm.so"
    return build(library, "-shared", "-fPIC", SOURCES / "short_alarm.c")


# OPENSSL_ia32cap hides features of the CPU, so that other routines run.
@pytest.mark.parametrize("features", ["~0:~0", "~0x1000000000000000:0"], ids=["all", "no_avx"])
@pytest.mark.parametrize("algorithm", ["rsa2048", "-evp aes-256-gcm", "sha512"])
def test_openssl(tmp_path, short_alarm, algorithm, features):
    settings = [f"OPENSSL_ia32cap={features}", f"LD_PRELOAD={short_alarm}"]
    speed = [need("openssl"), "speed", "-bytes", 8192, *algorithm.split()]
    check_whole(record(tmp_path, "env", *settings, *speed))


def test_zstd(tmp_path):
    """Its Huffman decoder is assembly with no table."""
    run(need("zstd"), "-1", "-o", tmp_path / "packed", BUILD / "tests/awkward/stacks")
    check_whole(record(tmp_path, "zstd", "-qt", *["packed"] * 40))
