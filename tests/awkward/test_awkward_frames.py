"""Frames of awkward kinds, in C and in assembly."""

import shlex

import pytest
from chains import SOURCES, X86_64_ONLY, check, check_whole, record_all, stacks_by_thread
from support import build, perf_record

pytestmark = X86_64_ONLY

MAIN = "_start * main"
# The functions that are sampled, the chain, and why it ends.
KINDS = {
    "epilogues": ("saves_all", f"{MAIN} repeat saves_all"),
    "system_call": ("getppid __GI_getppid", f"{MAIN} repeat calls_libc *"),
    "stub": ("calls_stub abs abs@plt", f"{MAIN} repeat calls_stub *?"),
    "lazy_binding": ("_dl_fixup do_lookup_x _dl_lookup_symbol_x", f"{MAIN} repeat calls_stub *"),
    "cfa_in_r12": ("spin", f"{MAIN} cfa_in_r12 spin"),
    "cfa_in_rax": ("cfa_in_rax", f"{MAIN} repeat cfa_in_rax"),
    "cfa_in_scratch": ("bare_leaf", f"{MAIN} repeat cfa_in_scratch bare_leaf"),
    "realigned": ("spin", f"{MAIN} realigned spin"),
    "noreturn": ("spin", f"{MAIN} ends_in_call never_returns spin"),
    "signal": ("spin", f"{MAIN} signalled traps_at_once * inner_handler spin"),
    "nested_signal": (
        "spin",
        f"{MAIN} signalled traps_at_once * outer_handler * inner_handler spin",
    ),
    "vfork": ("spin", f"{MAIN} vforks spin"),
    "makecontext": ("spin", "* coroutine spin"),
    "thread": ("spin", "* thread spin"),
    "bare_leaf": ("bare_leaf", f"{MAIN} repeat bare_leaf"),
    "pushing_leaf": ("pushing_leaf", f"{MAIN} repeat pushing_leaf"),
    "vector_leaf": ("vector_leaf", f"{MAIN} repeat vector_leaf"),
    "adds_arguments": ("adds_arguments", f"{MAIN} repeat passes_arguments adds_arguments"),
    "sliding": ("sliding", f"{MAIN} repeat sliding"),
    "untruthful": ("untruthful", f"{MAIN} repeat untruthful"),
    "hiding": ("hiding", "hiding", "saved below the stack pointer"),
    "deep": ("spin", "deep spin", "stack copy exhausted"),
    "other_stack": ("spin", "traps_at_once * inner_handler spin", "continues on another stack"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    sources = [SOURCES / name for name in ("frames.c", "work.c", "assembly.S")]
    flags = ["-O2", "-fno-builtin", "-pthread", "-Wl,-z,lazy,-rpath,$ORIGIN"]
    return build(tmp_path_factory.mktemp("kinds") / "frames", *flags, *sources, "-ldl")


@pytest.fixture(scope="module")
def kinds(program):
    folder = program.parent
    for name, size in ("first", 200), ("second", 400):
        build(
            folder / f"lib{name}.so",
            "-O2",
            "-shared",
            "-fPIC",
            f"-DNAME={name}",
            f"-DSIZE={size}",
            SOURCES / "library.c",
        )
    commands = []
    for kind in [*KINDS, "sigreturns", "execs", "reload"]:
        (folder / kind).symlink_to(program)
        commands.append(
            "LD_BIND_NOT=1 " * (kind == "lazy_binding") + shlex.quote(str(folder / kind))
        )
    return stacks_by_thread(record_all(folder, commands))


# Start-up and the timer bind symbols too, and `hiding` hides nothing in its first instructions.
SELDOM = {
    "lazy_binding": {"*", "_start *", f"{MAIN} *", f"{MAIN} repeat *"},
    "hiding": {"_start * hiding"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kinds, kind):
    check(kinds[kind], *KINDS[kind], seldom=SELDOM.get(kind, ()))


def test_a_library_in_the_place_of_another(kinds):
    stacks = check(kinds["reload"], "spin", f"{MAIN} loads entry first? second? spin")
    names = [stack.frames[-2].symbol for stack in stacks]
    assert names == sorted(names) and set(names) == {"first", "second"}


def test_the_system_call_that_ends_a_signal(kinds):
    """In the kernel, its user PC is just past the trampoline and its FDE."""
    check_whole(kinds["sigreturns"])
    for stack in kinds["sigreturns"]:
        if any(frame.method == "signal frame" for frame in stack.frames):
            assert stack.chain({"main"}) == "* main *"


def test_exec_and_exit(kinds):
    """Late in execve, the kernel copies the new program's stack for the old one's registers."""
    check_whole([stack for stack in kinds["execs"] if stack.chain({"execve"}) != "execve"])
    for stack in kinds["execs"]:
        assert stack.stop in ("whole", "stack page not in memory") or len(stack.frames) <= 1, stack


def test_a_new_threads_first_instruction(program, tmp_path):
    """No FDE covers it. A child that shares no memory has a page fault right there."""
    (tmp_path / "clones").symlink_to(program)
    # Small samples, so that a burst of them fits the ring buffer.
    options = ("-N", "--call-graph", "dwarf,256", "-e", "page-faults/period=1/")
    recording = perf_record(tmp_path / "perf.data", tmp_path / "clones", options=options)
    alone = [stack for stack in stacks_by_thread(recording)["clones"] if len(stack.frames) == 1]
    stops = [stack.stop for stack in alone if "libc.so" in stack.frames[0].module]
    assert stops.count("whole") >= 10 and set(stops) <= {"whole", "stack page not in memory"}


def test_a_programs_first_instruction(tmp_path):
    """To fetch it is a page fault."""
    program = build(tmp_path / "late_root", "-nostdlib", "-static", SOURCES / "late_root.S")
    options = ("-N", "--call-graph", "dwarf,256", "-e", "page-faults/period=1/")
    recording = perf_record(tmp_path / "perf.data", program, options=options)
    stacks = stacks_by_thread(recording)["late_root"]
    assert {stack.stop for stack in stacks if stack.chain({"_start"}) == "_start"} == {"whole"}
