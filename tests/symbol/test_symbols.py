"""Which symbol names an address: tables, aliases, PLT stubs and demangling."""

import lzma
import random
import re

import pytest
from names import SOURCES, functions, lookup, lookup_with_log
from support import build, need, run


def assemble(folder, text, target="x86_64-linux-gnu", flags=()):
    """A library whose code starts at 0x10000."""
    need("ld.lld")
    (folder / "code.s").write_text(text)
    link = ["-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-Ttext=0x10000", f"--target={target}"]
    return build(folder / "code.so", *link, *flags, folder / "code.s", compiler="clang")


def function(name, size=None, binding="globl"):
    lines = [f'.{binding} "{name}"', f'.type "{name}", %function', f'"{name}":']
    return "\n".join(lines + ([f'.size "{name}", {size}'] if size else [])) + "\n"


def symbols_at(path, offsets, detail="symbols"):
    return [name.symbol for name in lookup(path, [0x10000 + at for at in offsets], detail)]


@pytest.mark.parametrize("far", [False, True], ids=["even", "crowded"])
def test_innermost_symbol_names_each_address(tmp_path, far):
    """One symbol that is far away leaves all the others in one bucket."""
    chance = random.Random(3)
    starts = chance.sample(range(4000), 300)
    sizes = {start: chance.choice([1, 3, 8, 20, 200]) for start in starts}
    text = "base: .space 5000\n" + "".join(
        f".set f{start}, base + {start}\n.type f{start}, %function\n.size f{start}, {size}\n"
        for start, size in sizes.items()
    )
    text = text.replace("base", ".Lbase") + far * (".space 4000000\n" + function("far", 1) + "ret")
    addresses = range(-5, 4300)
    names = lookup(assemble(tmp_path, text), [0x10000 + at for at in addresses])
    for at, name in zip(addresses, names, strict=True):
        start = max((start for start in starts if 0 <= at - start < sizes[start]), default=None)
        assert (name.symbol, name.offset) == (
            ("", 0) if start is None else (f"f{start}", at - start)
        )


@pytest.mark.parametrize(
    "aliases",
    [
        [("open", "weak"), ("__open", "globl"), ("open64", "weak"), ("__GI___libc_open", "local")],
        [("memcmp", "globl"), ("bcmp_of_old", "weak")],
        [("_exported", "globl"), ("internal", "local")],
        [("parse", "local"), ("parse.localalias", "local")],
        [("one", "weak"), *((f"_folded{i}", "globl") for i in range(300))],
    ],
    ids=lambda aliases: aliases[0][0],
)
def test_public_alias_is_chosen(tmp_path, aliases):
    for order in (aliases, aliases[::-1]):
        text = "".join(function(name, 4, binding) for name, binding in order) + ".space 4"
        assert symbols_at(assemble(tmp_path, text), [3]) == [aliases[0][0]]


@pytest.mark.parametrize("table", [[], ["-s"]], ids=["symtab", "dynsym"])
def test_obsolete_version_is_passed_over(tmp_path, table):
    (tmp_path / "versions").write_text("V1 {};")
    flags = ["-fuse-ld=bfd", f"-Wl,--version-script={tmp_path}/versions", *table]
    text = function("cfree@V1", 4) + function("free", 4) + ".space 4"
    assert symbols_at(assemble(tmp_path, text, flags=flags), [3]) == ["free"]


def test_sizeless_symbol_ends_at_the_next_function(tmp_path):
    text = (
        f"{function('sized', 8)} .space 4\n label: .space 4\n"
        f"untyped: .space 8\n {function('sizeless')} .space 8\n"
        ".cfi_startproc\n .space 8\n .cfi_endproc\n"
    )
    library = assemble(tmp_path, text)
    assert symbols_at(library, [6, 15, 23, 24, 32]) == ["sized", "untyped", "sizeless", "", ""]


@pytest.mark.parametrize(
    "target, before",
    [("aarch64-linux-gnu", ""), ("armv7-linux-gnueabihf", ".thumb\n"), ("riscv64-linux-gnu", "")],
)
def test_mapping_symbols_name_nothing(tmp_path, target, before):
    """RISC-V's are written out, as only newer assemblers make them."""
    body = 'nop\n nop\n "$d.pool": .word 1\n "$xrv64i2p1": nop\n nop\n'
    library = assemble(tmp_path, before + function("pool") + body, target)
    assert "$d" in run(need("llvm-readelf"), "-s", library).stdout
    names = lookup(library, range(0x10000, 0x1000C))
    assert [(name.symbol, name.offset) for name in names] == [("pool", at) for at in range(12)]


DEMANGLED = {
    "_ZNSt6vectorIiSaIiEE9push_backERKi": (
        "std::vector<int, std::allocator<int> >::push_back(int const&)"
    ),
    "_ZN3app3runEv.cold": "app::run() [clone .cold]",
    "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place<u8>",
    "_ZN3app3run17h0123456789abcdefE.llvm.123": "app::run",
    "_RINvCs1234_3app3runmE": "app::run::<u32>",
    "_RNvCs1234_3app4walk.llvm.123": "app::walk",
    "_Znot_mangled": "_Znot_mangled",
    "i": "i",  # Also the mangling of the type int.
}


def test_demangling(tmp_path):
    library = assemble(tmp_path, "".join(function(name, 1) + "ret\n" for name in DEMANGLED))
    assert symbols_at(library, range(len(DEMANGLED))) == list(DEMANGLED.values())
    assert symbols_at(library, range(len(DEMANGLED)), "mangled") == list(DEMANGLED)


def test_name_that_would_demangle_to_terabytes_is_left(tmp_path):
    name = "_Z1f1AIiE" + "".join(f"S_IS{c}_S{c}_E" for c in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    assert symbols_at(assemble(tmp_path, function(name, 1) + "ret"), [0]) == [name]


def test_stripped_files(tmp_path):
    text = f"{function('hidden', 1, 'local')} ret\n {function('exported', 1)} ret\n"
    library = assemble(tmp_path, text)
    run(need("objcopy"), "--only-keep-debug", "-N", "exported", library, tmp_path / "mini")
    run("objcopy", "-S", library)
    assert symbols_at(library, [0, 1]) == ["", "exported"]

    run(need("llvm-objcopy"), "--strip-sections", library, tmp_path / "bare")
    assert symbols_at(tmp_path / "bare", [0, 1]) == ["", "exported"]

    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", library, cwd=tmp_path)
    assert symbols_at(library, [0, 1]) == ["hidden", "exported"]


def called_addresses(program, caller):
    """The targets of a function's direct calls, in order."""
    code = functions(program)[caller]
    span = [f"--start-address={code.start}", f"--stop-address={code.stop}"]
    listing = run(need("llvm-objdump"), "-d", *span, program).stdout
    return [int(to, 16) for to in re.findall(r"\t(?:call[lq]|blx?|jal)\t0x(\w+)", listing)]


CALLED = ["first@plt", "app::second(int)@plt", "taken@plt", "chosen@plt"]


def check_stubs(folder, compiler, *flags):
    flags = ["-shared", "-nostdlib", "-fPIC", *flags]
    library = build(folder / "stubs.so", *flags, SOURCES / "stubs.c", compiler=compiler)
    stubs = called_addresses(library, "caller")[-len(CALLED) :]
    names = lookup(library, [stub + offset for offset in (0, 4) for stub in stubs], threads=4)
    assert [name.symbol for name in names] == CALLED * 2
    assert [name.offset for name in names] == [0] * len(CALLED) + [4] * len(CALLED)


@pytest.mark.parametrize("bits", ["-m64", "-m32"])
@pytest.mark.parametrize(
    "command",
    ["bfd", "bfd -Wl,-z,ibtplt", "bfd -Wl,-z,now", "gold", "lld", "lld -Wl,-z,force-ibt", "mold"],
)
def test_plt_stubs_of_each_linker(tmp_path, command, bits):
    linker, *flags = command.split()
    need(f"ld.{linker}")
    check_stubs(tmp_path, "clang", "--target=x86_64-linux-gnu", bits, f"-fuse-ld={linker}", *flags)


@pytest.mark.parametrize(
    "command",
    [
        "aarch64-linux-gnu",
        "aarch64-linux-gnu -mbranch-protection=standard -Wl,-z,pac-plt",
        "armv7-linux-gnueabihf",
        "armv7-linux-gnueabihf -mthumb",
    ],
)
def test_plt_stubs_of_arm(tmp_path, command):
    need("ld.lld")
    check_stubs(tmp_path, "clang", "-fuse-ld=lld", *f"--target={command}".split())


def test_plt_stubs_of_riscv(tmp_path):
    """Its calls take two instructions, so the stubs are found by their place after the header."""
    text = function("caller") + "call first@plt\n call second@plt\n"
    library = assemble(tmp_path, text, "riscv64-linux-gnu", ["-mno-relax"])
    plt = int(re.search(r"\.plt +PROGBITS +(\w+)", run("readelf", "-SW", library).stdout)[1], 16)
    names = lookup(library, [plt, plt + 32, plt + 47, plt + 48])
    assert [name.symbol for name in names] == ["", "first@plt", "first@plt", "second@plt"]


def test_random_damage_to_tables_is_survived(tmp_path):
    library = build(tmp_path / "stubs.so", "-shared", "-nostdlib", "-fPIC", SOURCES / "stubs.c")
    addresses = [*called_addresses(library, "caller"), *functions(library)["caller"]]
    table = run(need("readelf"), "-SW", library).stdout
    rows = re.findall(r"\.(?:dyn\w+|s\w+tab|rela?\.\w+|plt\S*) +\w+ +\w+ (\w+) (\w+)", table)
    offsets = [int(at, 16) + i for at, size in rows for i in range(int(size, 16))]
    chance = random.Random(4)
    for _ in range(60):
        image = bytearray(library.read_bytes())
        for offset in chance.sample(offsets, 20):
            image[offset] = chance.choice([0, 0xFF, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(image)
        assert len(lookup_with_log(tmp_path / "damaged", addresses)[0]) >= len(addresses)
