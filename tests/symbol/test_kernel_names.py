"""Kernel frames, named from kallsyms."""

import pathlib
import struct

import pytest
from support import parse_script, perf_record, perfunwind, script

from output import synthetic

TEXT = synthetic.KERNEL_ADDRESS
MODULE = 0xFFFFFFFFC0000000
CORE = [
    (0, "T _text"),
    (0x10, "T memcpy"),
    (0x10, "T __pi_memcpy"),
    (0x20, "t with_a_pool"),
    (0x24, "t $d"),
    (0x30, "W weak"),
    (0x40, "T _etext"),
    (0x50, "D data"),
]
CORE_NAMES = {0x11: "memcpy", 0x28: "with_a_pool", 0x3F: "weak", 0x40: "", 0x50: ""}
MODULES = [(0x120, "t play\t[snd_hda]"), (0x100, "t probe\t[snd_hda]"), (0x1100, "t other\t[ext4]")]


def lines(base, symbols):
    return [f"{base + offset:016x} {text}\n" for offset, text in symbols]


def kernel_names(folder, kallsyms, addresses):
    """The symbol of each address, and the messages."""
    maps = [
        (TEXT, 1 << 24, "[kernel.kallsyms]_text", 0, 1, TEXT),
        (MODULE, 0x1000, "/lib/modules/6.1/snd-hda.ko.xz", 0, 1),
        (MODULE + 0x1000, 0x1000, "[ext4]", 0, 1),
    ]
    parts = [b"PERFILE2" + struct.pack("<Q", 16), *synthetic.event_records(["cpu-clock"])]
    parts += [synthetic.mmap(-1, *fields) for fields in maps]
    parts.append(synthetic.sample_record(synthetic.Sample(tuple(addresses)), 1, 1, {}))
    (folder / "perf.data").write_bytes(b"".join(parts))
    (folder / "kallsyms").write_text("".join(kallsyms))
    result = perfunwind("script", "--kallsyms", "kallsyms", cwd=folder)
    chain = reversed(parse_script(result.stdout)[0].frames)
    return [frame.symbol.replace("[unknown]", "") for frame in chain], result.stderr


@pytest.mark.parametrize(
    "kallsyms",
    [
        lines(TEXT, CORE),
        lines(TEXT + 0x200000, CORE),
        lines(TEXT, CORE)[::-1],
        [line.replace("\n", "\r\n") for line in lines(TEXT, CORE)],
        ["\n", "no address\n", "zz T bad\n", *lines(TEXT, CORE), "ffff"],
    ],
    ids=["plain", "another boot", "unsorted", "CRLF", "junk"],
)
def test_kernel(tmp_path, kallsyms):
    names, _ = kernel_names(tmp_path, kallsyms, [TEXT + offset for offset in CORE_NAMES])
    assert names == list(CORE_NAMES.values())


def test_modules_are_named_only_by_their_own_boots_symbols(tmp_path):
    addresses = [MODULE + offset for offset in [0x110, 0x130, 0x1010, 0x1110]]
    names, _ = kernel_names(tmp_path, lines(TEXT, CORE) + lines(MODULE, MODULES), addresses)
    assert names == ["probe", "play", "", "other"]
    names, _ = kernel_names(tmp_path, lines(TEXT + 4096, CORE) + lines(MODULE, MODULES), addresses)
    assert names == [""] * 4


def test_hidden_addresses_are_explained(tmp_path):
    names, log = kernel_names(tmp_path, [f"{0:016x} {text}\n" for _, text in CORE], [TEXT + 0x11])
    assert names == [""]
    assert "kptr_restrict" in log


def test_running_kernel(tmp_path):
    starts = {}
    for line in pathlib.Path("/proc/kallsyms").read_text().splitlines():
        address, _, name = line.split()[:3]
        starts.setdefault(name, set()).add(int(address, 16))
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=4k", "count=5000"]
    samples = script(perf_record(tmp_path / "perf.data", *command))
    text = range(min(starts.get("_stext", [0])), min(starts.get("_etext", [0])))
    frames = {frame for sample in samples for frame in sample.frames if frame.address in text}
    if not frames:
        pytest.skip("the kernel is hidden")
    assert all(frame.address - frame.offset in starts[frame.symbol] for frame in frames)
