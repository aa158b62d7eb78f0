"""One call chain, from every linker and with every kind of unwind table or none."""

import dataclasses
import re
import shlex
import struct

import pytest
from chains import SOURCES, X86_64_ONLY, check, record_all, stacks_by_thread
from support import build, need, run

pytestmark = X86_64_ONLY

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
    **{
        f"{linker}_no_pie": Build(f"-fuse-ld={linker} -no-pie")
        for linker in ("bfd", "gold", "lld", "mold")
    },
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
            objects[source, flags] = build(
                output, "-c", "-O2", "-fPIE", *flags.split(), SOURCES / source
            )
        return objects[source, flags]

    for name, how in BUILDS.items():
        program = folder / name
        parts = [
            compiled("chain.c", how.flags),
            compiled("middle.c", f"{how.flags} {how.middle}"),
            compiled("work.c", ""),
        ]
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
    methods = {
        frame.method
        for stack in stacks
        if stack.frames[-1].symbol == "inner"
        for frame in stack.frames
        if frame.symbol == "outer"
    }
    assert methods == {BUILDS[name].method}
