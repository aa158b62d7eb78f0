"""Inline frames and lines, against llvm-symbolizer and across the ways of storing DWARF."""

import os
import random
import re
import shutil

import pytest
from names import SOURCES, functions, llvm_scopes, lookup, lookup_with_log, sample_code
from support import build, need, run

UNITS = ["shapes_main", "shapes_other"]


def build_shapes(folder, compiler, *flags):
    """Links as C, since the program needs nothing of the C++ library."""
    need("g++")
    flags = ["-O2", "-g", "-fno-exceptions", "-fPIE", *flags]
    run(need(compiler), *flags, "-c", *(SOURCES / f"{unit}.cc" for unit in UNITS), cwd=folder)
    run(need(compiler), *flags, "-o", "shapes", *(f"{unit}.o" for unit in UNITS), cwd=folder)
    return folder / "shapes"


def comparable(scopes):
    """Without the last function, which may be any of its aliases."""
    sources = [(os.path.normpath(file) if line else "", line) for _, file, line in scopes]
    return sources, [function for function, _, _ in scopes[:-1]]


def agreement(program, addresses):
    ours = lookup(program, addresses, "mangled", threads=4)
    theirs = llvm_scopes(program, addresses)
    assert sum(len(scopes) > 1 for scopes in theirs) > len(addresses) / 20
    same = sum(comparable(a.scopes) == comparable(b) for a, b in zip(ours, theirs, strict=True))
    return same / len(addresses)


def inlined_functions(program, addresses):
    names = lookup(program, addresses, "inlines", threads=4)
    assert all(scope[1:] == ("", 0) for name in names for scope in name.scopes)
    return {scope[0] for name in names for scope in name.scopes[:-1]}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The program, addresses in it and their names."""
    program = build_shapes(tmp_path_factory.mktemp("plain"), "gcc")
    addresses = sample_code(program)
    return program, addresses, lookup(program, addresses, "lines")


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-2",
        "gcc -gdwarf-4",
        "gcc -gdwarf-5",
        "gcc -gdwarf-5 -gdwarf64",
        "gcc -flto",
        "gcc -ffunction-sections -Wl,--gc-sections",
        "clang -gdwarf-4",
        "clang -gdwarf-5",
        "clang -gline-tables-only",
        "clang -flto -fuse-ld=lld",
    ],
)
def test_agrees_with_llvm(tmp_path, command):
    if "lld" in command:
        need("ld.lld")
    program = build_shapes(tmp_path, *command.split())
    assert agreement(program, sample_code(program)) >= 0.99


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(tmp_path, mangling):
    program = tmp_path / "words"
    run(need("rustc"), "-g", "-Copt-level=1", *mangling, SOURCES / "words.rs", "-o", program)
    addresses = sample_code(program)
    assert agreement(program, addresses) >= 0.99
    found = {scope[0] for name in lookup(program, addresses, "inlines") for scope in name.scopes}
    assert any(re.fullmatch("words::count_words(::<alloc::string::String>)?", f) for f in found)
    assert not [f for f in found if re.search(r"^_ZN|^_R|[0-9a-f]{16}|\$LT\$", f)]


def test_go(go_program):
    assert agreement(go_program, sample_code(go_program)) >= 0.99
    code = functions(go_program)["main.sumOfSquares"]
    assert inlined_functions(go_program, code) == {"main.square"}


def test_inlined_functions_are_named_as_in_perf(plain):
    program, addresses, _ = plain
    assert inlined_functions(program, addresses) >= {
        "shapes::checked(int)",
        "shapes::Square<long>::area() const",
        "twice",  # gcc gives a static function no linkage name.
    }


def test_units_without_aranges_among_those_with(tmp_path):
    build_shapes(tmp_path, "gcc")
    run(need("clang"), "-O2", "-g", "-c", SOURCES / "shapes_other.cc", cwd=tmp_path)
    run("gcc", "-o", "shapes", *(f"{unit}.o" for unit in UNITS), cwd=tmp_path)
    assert agreement(tmp_path / "shapes", sample_code(tmp_path / "shapes")) >= 0.99


def test_discarded_function_lends_no_lines(tmp_path):
    """The linker leaves its lines at address 0, from where they reach over the real code."""
    (tmp_path / "big.c").write_text(
        "volatile int v;\nint main(void) { v = 1; v = 2; v = 3; return v; }\n"
        + "void unused(void) {\n"
        + "v++;\n" * 1000
        + "}\n"
    )
    flags = ["-g", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections"]
    program = build(tmp_path / "big", *flags, tmp_path / "big.c")
    names = lookup(program, functions(program)["main"], "lines")
    assert {scope for name in names for scope in name.scopes} == {("main", f"{tmp_path}/big.c", 2)}


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf_says_the_same(tmp_path, compiler, version):
    program = build_shapes(tmp_path, compiler, version)
    addresses = sample_code(program)
    whole = lookup(program, addresses, "lines")
    build_shapes(tmp_path, compiler, version, "-gsplit-dwarf")
    assert lookup(program, addresses, "lines", threads=4) == whole

    if (compiler, version) == ("gcc", "-gdwarf-5"):
        return  # Neither dwp nor llvm-dwp 14 can pack this.
    parts = list(tmp_path.glob("*.dwo"))
    run(need("llvm-dwp"), *parts, "-o", f"{program}.dwp")
    for part in parts:
        part.unlink()
    assert lookup(program, addresses, "lines", threads=4) == whole


@pytest.mark.parametrize("stand_in", ["stale", "fifo"])
def test_unusable_dwo_costs_only_its_own_frames(tmp_path, stand_in):
    program = build_shapes(tmp_path, "gcc", "-gsplit-dwarf")
    code = functions(program)
    dwo = tmp_path / "shapes_other.dwo"
    dwo.unlink()
    if stand_in == "fifo":
        os.mkfifo(dwo)
    else:
        run("gcc", "-O1", "-g", "-gsplit-dwarf", "-c", SOURCES / "shapes_other.cc", cwd=tmp_path)
    names, log = lookup_with_log(program, code["_ZN6shapes9elsewhereEi"], "lines")
    assert {(len(name.scopes), name.symbol) for name in names} == {(1, "shapes::elsewhere(int)")}
    assert "found no matching shapes_other.dwo" in log
    assert "twice" in inlined_functions(program, code["main"])


def test_dwo_is_sought_only_under_symfs(tmp_path):
    program = build_shapes(tmp_path, "gcc", "-gsplit-dwarf")
    root = tmp_path / "root"
    root.mkdir()
    shutil.copy(program, root)
    names, log = lookup_with_log("/shapes", functions(program)["main"], "inlines", symfs=[root])
    assert {(len(name.scopes), name.symbol) for name in names} == {(1, "main")}
    assert "found no matching" in log


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]])
def test_dwz_says_the_same(tmp_path, plain, form):
    program, addresses, names = plain
    copies = [shutil.copy(program, tmp_path / name) for name in ["one", "two"]]
    run(need("dwz"), *form, "-m", "common", "-M", "common", *copies, cwd=tmp_path)
    assert lookup(copies[0], addresses, "lines", threads=4) == names

    (tmp_path / "common").unlink()
    os.mkfifo(tmp_path / "common")
    poorer, log = lookup_with_log(copies[0], addresses, "lines")
    assert [name.symbol for name in poorer] == [name.symbol for name in names]
    assert "found no matching common" in log


@pytest.mark.parametrize("compression", ["zlib-gabi", "zlib-gnu", "zstd"])
def test_compressed_debug_file_says_the_same(tmp_path, plain, compression):
    program, addresses, names = plain
    if compression not in run(need("objcopy"), "--help").stdout:
        pytest.skip(f"objcopy lacks {compression}")
    keep = ["--only-keep-debug", f"--compress-debug-sections={compression}"]
    run("objcopy", *keep, program, "shapes.debug", cwd=tmp_path)
    run("objcopy", "-S", "--add-gnu-debuglink=shapes.debug", program, "shapes", cwd=tmp_path)
    assert lookup(tmp_path / "shapes", addresses, "lines") == names


def debug_sections(program):
    """The file offsets of each DWARF section."""
    table = run(need("readelf"), "-SW", program).stdout
    rows = re.findall(r"(\.debug_\w+) +PROGBITS +\w+ (\w+) (\w+)", table)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for name, at, size in rows}


@pytest.mark.parametrize("field", [0, 4], ids=["length", "version"])
def test_damaged_unit_costs_only_its_own_frames(tmp_path, plain, field):
    program = plain[0]
    code = functions(program)
    image = bytearray(program.read_bytes())
    start = debug_sections(program)[".debug_info"].start + field
    image[start : start + 4] = b"\xee" * 4
    damaged = tmp_path / "damaged"
    damaged.write_bytes(image)

    names, log = lookup_with_log(damaged, code["main"], "lines")
    assert {(len(name.scopes), name.symbol) for name in names} == {(1, "main")}
    assert "damaged DWARF" in log
    other = code["_ZN6shapes9elsewhereEi"]
    assert lookup(damaged, other, "lines") == lookup(program, other, "lines")
    assert lookup(damaged, code["main"], "symbols") == lookup(program, code["main"], "symbols")


@pytest.mark.parametrize("damaged_unit", [0, 1])
def test_damaged_unit_without_aranges_spares_its_neighbour(tmp_path, damaged_unit):
    program = build_shapes(tmp_path, "clang")
    code = functions(program)[["_ZN6shapes9elsewhereEi", "main"][damaged_unit]]
    names = lookup(program, code, "lines")
    image = bytearray(program.read_bytes())
    start = debug_sections(program)[".debug_info"].start
    start += damaged_unit * (4 + int.from_bytes(image[start : start + 4], "little"))
    image[start + 4] = 0xEE  # The version.
    program.write_bytes(image)
    assert lookup_with_log(program, code, "lines")[0] == names


def test_random_damage_leaves_the_symbols(tmp_path, plain):
    program, addresses, names = plain
    chance = random.Random(2)
    sections = list(debug_sections(program).values())
    for _ in range(100):
        image = bytearray(program.read_bytes())
        for offset in chance.choices(chance.choice(sections), k=chance.choice([1, 5, 50])):
            image[offset] = chance.choice([0, 1, 0x80, 0xFF, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(image)
        found, _ = lookup_with_log(tmp_path / "damaged", addresses[::10], "lines")
        assert [name.symbol for name in found] == [name.symbol for name in names[::10]]
