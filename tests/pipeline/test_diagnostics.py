"""The explain and table commands."""

import json
import re

import pytest
import support

DEEP = """
static volatile int sink;
__attribute__((noinline)) static void descend(int depth)
{
	volatile char room[200];
	if (depth)
		descend(depth - 1);
	for (int i = 0; !depth && i < 30000000; i++)
		sink += room[0];
}
int main(void) { descend(20); }
"""

FUNCTIONS = """
	.text
framed:	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	push %rbx
	.cfi_offset rbx, -24
	leave
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
	.size framed, . - framed
odd:	.cfi_startproc
	nop
	.cfi_def_cfa rbx, 32
	nop
	.cfi_endproc
	.size odd, . - odd
	.type framed, @function
	.type odd, @function
"""


def record_deep(folder, copy_size):
    program = support.build(folder / "deep", "-O1", "-Wl,--build-id", "-xc", folder / "deep.c")
    options = ["-N", "--call-graph", f"dwarf,{copy_size}"]
    return support.perf_record(folder / "perf.data", program, options=options)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deep.c").write_text(DEEP)
    return tmp_path


def explain(recording, *options):
    return support.perfunwind("explain", "-i", recording, *options).stdout


def test_a_short_copy_is_named_with_its_remedy(folder):
    recording = record_deep(folder, 1024)
    report = json.loads(explain(recording, "--json"))
    reason = report["reasons"][0]
    assert reason["reason"] == "stack copy exhausted"
    assert reason["samples"] > 0.8 * report["samples"]
    assert reason["files"][0]["file"] == str(folder / "deep")
    assert reason["files"][0]["function"] == "descend"
    assert "larger copy" in reason["files"][0]["remedy"]
    assert "stack copy exhausted" in explain(recording)


def test_a_missing_file_is_named_with_its_build_id(folder):
    recording = record_deep(folder, 8192)
    notes = support.run(support.need("readelf"), "-n", folder / "deep").stdout
    (folder / "deep").unlink()
    text = explain(recording)
    assert "file missing" in text
    assert f"{folder}/deep, build id {re.search('Build ID: (.*)', notes)[1]}" in text


def test_the_totals_are_those_of_script(compilers):
    report = json.loads(explain(compilers, "--json"))
    samples = support.script(compilers, "--no-inline")
    frames = [frame for sample in samples for frame in sample.frames]
    kinds = ["whole", "broken", "no_user_stack", "as_recorded"]
    assert sum(report[kind] for kind in kinds) == report["samples"] == len(samples)
    assert sum(reason["samples"] for reason in report["reasons"]) == report["broken"]
    assert sum(report["frames_by_method"].values()) == report["frames"] == len(frames)
    assert report["named_frames"] == sum(frame.symbol != "[unknown]" for frame in frames)
    assert 0 < report["cache_misses"] < report["cache_lookups"]


def test_one_walk_is_shown_frame_by_frame(compilers):
    samples = support.script(compilers, "--no-inline")
    number, sample = max(enumerate(samples, 1), key=lambda each: len(each[1].frames))
    shown = re.findall(r"^#\d+ +(\w+)", explain(compilers, "--sample", number), re.MULTILINE)
    assert [int(address, 16) for address in shown] == [f.address for f in sample.frames]
    past = support.perfunwind("explain", "-i", compilers, "--sample", len(samples) + 1, status=1)
    assert f"only {len(samples)} samples" in past.stderr


@pytest.fixture
def library(tmp_path):
    (tmp_path / "functions.s").write_text(FUNCTIONS)
    options = ["--target=x86_64-linux", "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-Ttext=0x4000"]
    support.need("ld.lld")
    return support.build(tmp_path / "lib.so", *options, tmp_path / "functions.s", compiler="clang")


def test_the_table_has_no_needless_row(library):
    *rows, _, totals = support.perfunwind("table", library).stdout.splitlines()
    assert [" ".join(row.split()) for row in rows] == [
        "framed:",
        "4000 CFA = rsp+8; pc = [CFA-8]",
        "4001 CFA = rsp+16; pc = [CFA-8]; rbp = [CFA-16]",
        "4004 CFA = rbp+16; pc = [CFA-8]; rbp = [CFA-16]",
        "4006 CFA = rsp+8; pc = [CFA-8]; rbp = [CFA-16]",
        "odd:",
        "4007 CFA = rsp+8; pc = [CFA-8]",
        "4008 needs full CFI",
        "4009 no unwind table",
    ]
    assert re.fullmatch(r"7 rows of 2 functions in \d+ bytes; 1 \(14.29%\) need full CFI", totals)


def test_an_address_gets_its_whole_row(library):
    text = support.perfunwind("table", library, "0x4005").stdout
    assert "rbx = [CFA-24]" in text
    assert "odd:" not in text
    assert "no CFI" in support.perfunwind("table", library, "4009", status=1).stderr
    support.perfunwind("table", library, "xyz", status=2)


def test_a_file_that_is_not_elf_is_refused():
    assert "ELF" in support.perfunwind("table", __file__, status=1).stderr
