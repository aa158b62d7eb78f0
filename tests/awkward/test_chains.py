"""Records programs whose call chains are known by construction, and checks every sample."""

import collections
import dataclasses
import os
import platform
import re
import shlex
import struct
import sys

import pytest
from support import BUILD, TESTDATA, build, need, perf_record, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are x86-64's")

SOURCES = TESTDATA / "awkward"
Frame = collections.namedtuple("Frame", "method module address symbol")


@dataclasses.dataclass
class Stack:
    stop: str
    frames: list  # Outermost first.

    def chain(self, is_ours):
        """Our own functions by name, and a "*" for each run of other frames."""
        names = [frame.symbol if is_ours(frame) else "*" for frame in self.frames]
        return re.sub(r"\*( \*)+", "*", " ".join(names))


def stacks_by_thread(recording):
    threads = collections.defaultdict(list)
    for line in run(BUILD / "tests/awkward/stacks", recording).stdout.splitlines():
        name, stop, *frames = line.split("\t")
        threads[name].append(Stack(stop, [Frame(*frame.split("|", 3)) for frame in frames]))
    return threads


def record_all(folder, commands):
    """One recording for many programs, as perf takes longer to start than they take to run."""
    return perf_record(folder / "perf.data", "sh", "-ec", "\n".join(commands))


def check(stacks, names, expected, stop="whole"):
    """Nearly all stacks that get to the chain's last function are that chain, and none is another.

    A word of `expected` that ends in "?" may be absent.
    """
    words = expected.split()
    known = {*words, *(word.rstrip("?") for word in words), "_start"} - {"*"}
    pattern = "".join(f"(?: {re.escape(word.rstrip('?'))}){'?' * word.endswith('?')}" for word in words)
    busy = [stack for stack in stacks if stack.frames and stack.frames[-1].symbol in names.split()]
    chains = [" " + stack.chain(lambda frame: frame.symbol in known) for stack in busy]
    exact = [re.fullmatch(pattern, chain) and stack.stop == stop for chain, stack in zip(chains, busy)]
    wrong = {chain for chain, stack, good in zip(chains, busy, exact) if not good and not (stack.stop != "whole" and f" {expected.replace('?', '')} ".count(chain + " "))}
    assert len(busy) >= 10
    assert not wrong
    assert sum(map(bool, exact)) >= 0.98 * len(busy), collections.Counter(zip(chains, (stack.stop for stack in busy)))
    return busy


# ---- Linkers and tables ----

NO_EH_FRAME = "-fno-asynchronous-unwind-tables"


def without_search_table(program):
    header = run(need("readelf"), "-lW", program).stdout
    offset = int(re.search(r"GNU_EH_FRAME +(\w+)", header)[1], 16)
    patch(program, offset + 2, b"\xff\xff")  # DW_EH_PE_omit, for the count and for the table.


def without_section_headers(program):
    patch(program, 0x28, bytes(8))  # e_shoff
    patch(program, 0x3C, struct.pack("<HH", 0, 0))  # e_shnum and e_shstrndx


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def with_debug_file(program):
    debug = program.with_suffix(".debug")
    run(need("objcopy"), "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)


@dataclasses.dataclass
class Build:
    link: str = ""
    flags: str = ""
    middle: str = ""  # More flags for the function in the middle.
    method: str = "CFI"  # By which its caller is found.
    afterwards: object = None


BUILDS = {
    **{linker: Build(f"-fuse-ld={linker} -pie") for linker in ("bfd", "gold", "lld", "mold")},
    **{f"{linker}_no_pie": Build(f"-fuse-ld={linker} -no-pie") for linker in ("bfd", "gold", "lld", "mold")},
    "static": Build("-static"),
    "static_pie": Build("-static-pie"),
    "two_segments": Build("-Wl,--section-start=.far=0x900000", middle='-DSECTION=".far"'),
    "shared_page": Build("-fuse-ld=lld -Wl,-z,noseparate-code,-z,max-page-size=0x10000"),
    "no_header": Build("-Wl,--no-eh-frame-hdr"),
    "no_search_table": Build(afterwards=without_search_table),
    "no_sections": Build("-rdynamic", afterwards=without_section_headers),
    "debug_frame": Build(flags=f"-g {NO_EH_FRAME}"),
    "both_tables": Build(middle=f"-g {NO_EH_FRAME}"),
    "compressed": Build("-gz", flags=f"-g {NO_EH_FRAME}"),
    "debug_file": Build(flags=f"-g {NO_EH_FRAME}", afterwards=with_debug_file),
    "frame_pointer": Build(middle=f"-O0 {NO_EH_FRAME}", method="frame pointer"),
    "no_tables": Build(flags=NO_EH_FRAME, method="instructions"),
}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    objects, commands = {}, []

    def compiled(source, flags):
        if (source, flags) not in objects:
            output = folder / f"{len(objects)}.o"
            objects[source, flags] = build(output, "-c", "-O2", "-fPIE", *flags.split(), SOURCES / source)
        return objects[source, flags]

    for name, how in BUILDS.items():
        program = folder / name
        parts = [compiled("chain.c", how.flags), compiled("middle.c", f"{how.flags} {how.middle}"), compiled("work.c", "")]
        if run("gcc", "-o", program, *parts, *how.link.split(), status=None).returncode == 0:
            if how.afterwards:
                how.afterwards(program)
            commands.append(shlex.quote(str(program)))
    return stacks_by_thread(record_all(folder, commands))


@pytest.mark.parametrize("name", BUILDS)
def test_build(builds, name):
    if name not in builds and re.search("fuse-ld|static", BUILDS[name].link):
        pytest.skip(f"gcc cannot link with {BUILDS[name].link}")
    stacks = check(builds[name], "middle inner", "_start * main outer middle inner?")
    # Reading the code would hide a table that was not found.
    methods = {frame.method for stack in stacks if stack.frames[-1].symbol == "inner" for frame in stack.frames if frame.symbol == "outer"}
    assert methods == {BUILDS[name].method}


# ---- Frames ----

MAIN = "_start * main"
LIBC_LEAVES = "abs abs@plt"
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
    "nested_signal": ("spin", f"{MAIN} signalled traps_at_once * outer_handler * inner_handler spin"),
    "vfork": ("spin", f"{MAIN} vforks spin"),
    "makecontext": ("spin", "* coroutine spin"),
    "thread": ("spin", "* thread spin"),
    "bare_leaf": ("bare_leaf", f"{MAIN} repeat bare_leaf"),
    "pushing_leaf": ("pushing_leaf", f"{MAIN} repeat pushing_leaf"),
    "vector_leaf": ("vector_leaf", f"{MAIN} repeat vector_leaf"),
    "sliding": ("sliding", f"{MAIN} repeat sliding"),
    "untruthful": ("untruthful", f"{MAIN} repeat untruthful"),
    "hiding": ("hiding", "hiding", "saved below the stack pointer"),
    "deep": ("spin", "deep spin", "stack copy exhausted"),
    "other_stack": ("spin", "traps_at_once * inner_handler spin", "continues on another stack"),
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    sources = [SOURCES / name for name in ("frames.c", "work.c", "assembly.S")]
    program = build(folder / "frames", "-O2", "-fno-builtin", "-pthread", "-Wl,-z,lazy,-rpath,$ORIGIN", *sources, "-ldl")
    for name, size in ("first", 200), ("second", 400):
        build(folder / f"lib{name}.so", "-O2", "-shared", "-fPIC", f"-DNAME={name}", f"-DSIZE={size}", SOURCES / "library.c")
    commands = []
    for kind in [*KINDS, "reload"]:
        (folder / kind).symlink_to(program)
        commands.append("LD_BIND_NOT=1 " * (kind == "lazy_binding") + shlex.quote(str(folder / kind)))
    return stacks_by_thread(record_all(folder, commands))


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kinds, kind):
    check(kinds[kind], *KINDS[kind])


def test_a_library_in_the_place_of_another(kinds):
    stacks = check(kinds["reload"], "spin", f"{MAIN} loads entry first? second? spin")
    names = [stack.frames[-2].symbol for stack in stacks]
    assert names == sorted(names) and set(names) == {"first", "second"}
