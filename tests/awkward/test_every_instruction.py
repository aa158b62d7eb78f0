"""Unwinds at every instruction of small programs, and compares with a shadow call stack.

By default this steps through a few builds. With PERFUNWIND_EXHAUSTIVE=1 it steps through every one,
start-up included, which is several million instructions.
"""

import dataclasses
import itertools
import os
import re
import struct

import pytest
from chains import SOURCES, X86_64_ONLY
from support import BUILD, build, need, run

pytestmark = X86_64_ONLY

EXHAUSTIVE = bool(os.environ.get("PERFUNWIND_EXHAUSTIVE"))
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
HARDENED = "-O2 -fstack-clash-protection -fcf-protection -fstack-protector-all -fno-plt"


def builds(*usual, compilers=("gcc", "clang"), extra=(), narrow=()):
    every = [*itertools.product(compilers, [*LEVELS, *extra]), *(("clang", f) for f in narrow)]
    return every if EXHAUSTIVE else usual


@dataclasses.dataclass
class Outcome:
    exact: int
    faults: list  # Each is (verdict, count, file, symbol, address, callee).

    def count(self, verdict):
        return sum(int(fault[1]) for fault in self.faults if fault[0] == verdict)

    def outside(self, symbols):
        """A callee counts too, as its table gives the frame its registers."""
        return [f for f in self.faults if not any(re.fullmatch(symbols, name) for name in f[3::2])]


def step(program, *options, start_up=EXHAUSTIVE):
    command = [program] if start_up else ["-k", program, "breakpoint"]
    result = run(BUILD / "tests/awkward/stepper", *options, *command, status=None, env={})
    if result.returncode == 77:
        pytest.skip("ptrace is not permitted")
    assert result.returncode == 0, result.stderr
    *faults, (_, exact) = (line.split("\t") for line in result.stdout.splitlines())
    outcome = Outcome(int(exact), faults)
    print(f"exact {exact} short {outcome.count('short')} wrong {outcome.count('wrong')}")
    assert outcome.exact + outcome.count("short") > 1000
    return outcome


def compile_program(folder, source, compiler, flags):
    return build(folder / "program", SOURCES / source, *flags.split(), compiler=compiler)


def copy_without_tables(path, folder, keep_symbols):
    copy = folder / os.path.basename(os.path.realpath(path))
    run(need("objcopy"), *([] if keep_symbols else ["--strip-all"]), path, copy)
    image = copy.read_bytes().replace(b".eh_frame", b".no_frame")
    image = image.replace(struct.pack("<I", 0x6474E550), bytes(4), 1)  # PT_GNU_EH_FRAME
    if not keep_symbols:  # Nor may they come from a debug file.
        image = image.replace(b"GNU\0", b"NOT\0").replace(b".gnu_debuglink", b".not_debuglink")
    copy.write_bytes(image)


# While these hand control to an outer frame, their tables describe that frame or half of it.
NONLOCAL_JUMPS = r"_*longjmp\w*|_Unwind_(RaiseException|Resume)"


@pytest.mark.parametrize(
    "compiler, flags",
    builds(
        ("gcc", "-O0"),
        ("gcc", "-O2"),
        ("clang", "-O1"),
        extra=[HARDENED, "-O2 -static"],
    ),
)
def test_c_with_signals(tmp_path, compiler, flags):
    program = compile_program(tmp_path, "tour.c", compiler, flags)
    assert step(program, "-s", 97).outside(NONLOCAL_JUMPS) == []


def test_i386_with_lazy_binding(tmp_path):
    outcome = step(compile_program(tmp_path, "tour.c", "clang", "-O2 -m32"), "-s", 97)
    # _start's table covers its PIC thunk too, and libc's last steps of longjmp have no symbol.
    faults = outcome.outside("_start")
    assert all(fault[2].endswith("libc.so.6") for fault in faults) and len(faults) <= 7, faults


def test_start_up_and_the_stubs_of_each_linker(tmp_path):
    for linker in ["bfd", "gold", "lld", "mold"] if EXHAUSTIVE else ["lld"]:
        need(f"ld.{linker}")
        program = compile_program(tmp_path, "tour.c", "gcc", f"-O1 -fuse-ld={linker}")
        assert step(program, start_up=True).outside(NONLOCAL_JUMPS) == []


@pytest.mark.parametrize("compiler, flags", builds(("g++", "-O2"), compilers=("g++", "clang++")))
def test_exceptions(tmp_path, compiler, flags):
    program = compile_program(tmp_path, "throw.cc", compiler, flags)
    assert step(program, start_up=False).outside(NONLOCAL_JUMPS) == []


@pytest.mark.parametrize("keep_symbols", [True, False])
@pytest.mark.parametrize(
    "compiler, flags",
    builds(
        ("gcc", "-O0"),
        ("gcc", HARDENED),
        ("clang", "-O2"),
        extra=[HARDENED],
        narrow=["-O2 -m32", "-O0 -m32"],
    ),
)
def test_no_tables_gives_no_wrong_frame(tmp_path, compiler, flags, keep_symbols):
    program = compile_program(tmp_path, "tour.c", compiler, flags)
    copies = tmp_path / "copies"
    copies.mkdir()
    for path in [program, *re.findall(r"/\S+", run(need("ldd"), program).stdout)]:
        copy_without_tables(path, copies, keep_symbols)
    outcome = step(program, "-c", copies, "-s", 997)
    assert [fault for fault in outcome.outside(NONLOCAL_JUMPS) if fault[0] == "wrong"] == []
