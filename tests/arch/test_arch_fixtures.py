"""Recordings of testdata/arch/calls.c, made under each architecture's kernel."""

import json

import calls
import pytest
from support import TESTDATA, need, parse_script, perfunwind, run, script

PROGRAMS = {
    "amd64": {"x86_64", "i386", "i386-bare"},
    "arm64": {"a64", "a64-signed", "a64-bare", "thumb-compat"},
    "armhf": {"thumb-exidx", "thumb-bare", "a32-exidx", "a32-dwarf"},
    "riscv64": {"rv", "rv-bare"},
}
UNAME = {"amd64": "x86_64", "arm64": "aarch64", "armhf": "armv7l", "riscv64": "riscv64"}


def unpack(machine, folder):
    run("tar", "-xf", TESTDATA / "arch" / f"{machine}.tar.xz", "-C", folder)
    return folder / "perf.data"


def options(folder):
    return "--no-inline", "--symfs", folder


def rename_arch(recording, machine, name):
    """Changes the ARCH feature: a length of 64, and text that is padded to it."""
    old, new = (b"\x40\0\0\0" + text.encode().ljust(64, b"\0") for text in (UNAME[machine], name))
    data = recording.read_bytes()
    assert old in data
    recording.write_bytes(data.replace(old, new))


@pytest.mark.parametrize("machine", PROGRAMS)
def test_every_stack_is_right(machine, tmp_path):
    recording = unpack(machine, tmp_path)
    samples = script(recording, *options(tmp_path))
    seen = calls.check(samples)
    assert seen.keys() == PROGRAMS[machine]
    for functions in seen.values():
        assert functions >= {"short_leaf", "large_frame", "plain_work", "info_work", "thread_main"}
    assert script(recording, *options(tmp_path), "--full-cfi-only") == samples


@pytest.mark.parametrize("machine", PROGRAMS)
def test_only_a_missing_vdso_ends_a_stack_early(machine, tmp_path):
    recording = unpack(machine, tmp_path)
    report = json.loads(perfunwind("explain", "--json", "-i", recording, *options(tmp_path)).stdout)
    assert {file["file"] for why in report["reasons"] for file in why["files"]} <= {"[vdso]"}
    assert report["whole"] > 0.99 * report["samples"]


@pytest.mark.parametrize("machine", ["arm64", "armhf", "riscv64"])
def test_stripped_programs_have_the_same_stacks(machine, tmp_path):
    recording = unpack(machine, tmp_path)
    named = script(recording, *options(tmp_path))
    run(need("llvm-strip"), *(tmp_path / "bin").iterdir())
    stripped = script(recording, *options(tmp_path))

    assert not any("run" in sample.chain for sample in stripped)
    for expected, found in zip(named, stripped, strict=True):
        assert [f.address for f in found.frames] == [f.address for f in expected.frames], expected


@pytest.mark.parametrize(
    ("machine", "alias"),
    [
        ("amd64", "i686"),
        ("amd64", "x86"),
        ("arm64", "armv8l"),
        ("armhf", "arm64"),
        ("arm64", ""),
        ("armhf", "unheard-of"),
        ("arm64", "x86_64"),
        ("riscv64", "x86_64"),
    ],
)
def test_the_name_in_the_header_is_only_a_hint(machine, alias, tmp_path):
    recording = unpack(machine, tmp_path)
    rename_arch(recording, machine, alias)
    result = perfunwind("script", "-i", recording, *options(tmp_path))
    assert calls.check(parse_script(result.stdout)).keys() == PROGRAMS[machine]
    assert "cannot unwind" not in result.stderr


def test_the_option_names_the_architecture(tmp_path):
    recording = unpack("riscv64", tmp_path)
    rename_arch(recording, "riscv64", "aarch64")
    calls.check(script(recording, *options(tmp_path), "--arch", "riscv64"))
    refusal = perfunwind("script", "-i", recording, "--arch", "vax", status=None)
    assert refusal.returncode and "'vax'" in refusal.stderr and "riscv64" in refusal.stderr


def test_with_no_name_and_no_files_the_message_asks_for_the_option(tmp_path):
    recording = unpack("riscv64", tmp_path)
    rename_arch(recording, "riscv64", "")
    result = perfunwind("script", "-i", recording)
    assert {len(sample.frames) for sample in parse_script(result.stdout)} == {1}
    assert result.stderr.count("(see --arch)") == 1


def test_another_architecture_gives_leaves_and_a_message(tmp_path):
    recording = unpack("riscv64", tmp_path)
    leaves = [sample.frames[:1] for sample in script(recording, *options(tmp_path))]
    rename_arch(recording, "riscv64", "loongarch64")
    for program in (tmp_path / "bin").iterdir():
        data = bytearray(program.read_bytes())
        data[18:20] = (258).to_bytes(2, "little")  # e_machine = EM_LOONGARCH
        program.write_bytes(data)

    result = perfunwind("script", "-i", recording, *options(tmp_path))
    assert [sample.frames for sample in parse_script(result.stdout)] == leaves
    assert result.stderr.count("loongarch64") == 1


def as_if_39_bits(word):
    """What a word would be under a kernel with 39-bit addresses and so with longer signatures."""
    signature, address = divmod(word, 1 << 48)
    if signature == 0 and address >> 39 == 0x1FF:
        return address % (1 << 39)
    if 0 < signature < 0x80 and 0x200000 <= address < 0x300000:  # In a program.
        return word | 0x155 << 39
    if 0 < signature < 0x80 and address >> 39 == 0x1FF:  # In the vdso.
        return word ^ 0x0AA << 39
    return word


def test_signatures_of_39_bit_addresses(tmp_path):
    recording = unpack("arm64", tmp_path)
    data = bytearray(recording.read_bytes())
    start, size = memoryview(data)[40:56].cast("Q")
    words = memoryview(data)[start : start + size].cast("Q")
    for i, word in enumerate(words):
        if word >> 39:
            words[i] = as_if_39_bits(word)
    recording.write_bytes(data)

    samples = script(recording, *options(tmp_path))
    assert 1 << 38 < max(frame.address for s in samples for frame in s.frames) < 1 << 39
    calls.check(samples)
