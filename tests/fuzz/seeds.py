"""Fills the current folder with each fuzz target's seeds, and with the files that they name."""

import gzip
import pathlib
import random
import struct
import subprocess
import sys
import tarfile

TESTS = pathlib.Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS / "perfdata"))

import perfdata as pd  # noqa: E402

FIXTURES = TESTS.parent / "testdata" / "arch"
KERNEL, JIT, STACK = 0xFFFFFFFF81000000, 0x10000, 0x7000000


def save(path, data):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def shortened(data):
    """A real recording with few of its samples, and without its features."""
    start, size = struct.unpack_from("<QQ", data, 40)
    offset, kept = start, b""
    generator = random.Random(0)
    while offset < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, offset)
        if kind != 9 or generator.random() < 20_000 / size:
            kept += data[offset : offset + length]
        offset += length
    return data[:48] + bytes(8) + data[56:start] + kept


def seed_from_fixtures():
    generator = random.Random(0)
    for archive in sorted(FIXTURES.glob("*.tar.xz")):
        with tarfile.open(archive) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                data = tar.extractfile(member).read()
                if member.name == "perf.data":
                    save(f"recording/{archive.name}", shortened(data))
                else:
                    save(f"root/{member.name}", data)
                    save(f"binary/{member.name.replace('/', '-')}", data + generator.randbytes(384))


def seed_debug_information():
    for kind in "-gdwarf-4", "-gdwarf-5", "-gz -fno-asynchronous-unwind-tables":
        flags = ["-O2", "-g", *kind.split(), "-nostdlib", "-static", "-Wl,-z,noseparate-code"]
        output = f"binary/calls{kind.split()[0]}"
        subprocess.run(["clang-22", *flags, "-o", output, FIXTURES / "calls.c"], check=True)


def seed_recordings():
    for order, name in ("<", "little"), (">", "big"):
        everything = pd.Event("all", 2**24 - 1, ids=(2, 3), read_format=0b1100)
        deferring = pd.Event(sample_type=pd.USUAL | pd.IDENTIFIER, flags=(18, 38))
        recording = pd.Recording(deferring, everything, order=order)
        records = [
            recording.comm("task"),
            recording.mmap("/bin/x86_64", 0x1000, 0x1000),
            recording.sample(3, (pd.KERNEL_CONTEXT, KERNEL, pd.DEFERRED_CONTEXT, 5)),
            recording.round(),
            recording.sample(
                2, event=everything, read=(1, 9, 2), registers=(8, 0, 0x1200), stack=bytes(64)
            ),
            recording.deferred(5, [0x1200, 0x1300], 4),
        ]
        save(f"recording/{name}-file", recording.file(records))
        save(f"recording/{name}-pipe", recording.pipe(records) + b"\0")
        save(f"recording/{name}-81", recording.file(recording.compressed(records)))
        save(f"recording/{name}-83", recording.pipe(recording.compressed(records, 83)))
        save(f"recording/{name}-gzip", gzip.compress(recording.pipe(records), 0, mtime=0))
        save(f"recording/{name}-zstd", pd.stored_zstd(recording.pipe(records)))
        recording, records = pd.hiperf_recording(order)
        save(f"recording/{name}-hiperf", recording.file(records))
        recording, records = pd.tracepoint_recording(order=order)
        save(f"recording/{name}-tracepoint", recording.pipe(records))


def jitdump():
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 1) + body

    code = bytes.fromhex("554889e5e8000000005dc3").ljust(64, b"\xcc")
    cie = struct.pack("<II", 20, 0) + bytes.fromhex("017a5200017810011b0c070890010000")
    fde = struct.pack("<IIiI", 20, 28, -96, 64) + bytes.fromhex("00410e1086020000")
    return b"".join(
        [
            struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, 0),
            record(2, struct.pack("<3Q2I", JIT, 1, JIT, 10, 0) + b"a.js\0"),
            record(4, struct.pack("<3Q", 48, 0, 48) + cie + fde),
            record(0, struct.pack("<2I4Q", 7, 7, JIT, JIT, 64, 1) + b"function\0" + code),
            record(1, struct.pack("<2I5Q", 7, 7, JIT, JIT, JIT + 128, 64, 1)),
        ]
    )


def seed_names():
    recording = pd.Recording(pd.Event(sample_type=pd.USUAL | pd.REGS_USER | pd.STACK_USER))
    records = [
        recording.mmap("[kernel.kallsyms]_text", KERNEL, 0x1000, 0, KERNEL, -1, pd.KERNEL_MODE),
        recording.mmap("[module]", KERNEL + 0x1000, 0x1000, 0, 0, -1, pd.KERNEL_MODE),
        recording.mmap("/jit-7.dump", 0x1000, 0x1000, 1),
        recording.mmap("//anon", JIT, 0x1000, 1),
    ]
    for n in range(16):
        chain = (pd.KERNEL_CONTEXT, KERNEL + 500 * n)
        state = {"registers": (STACK + 16, STACK, JIT + 9 * n), "mode": pd.KERNEL_MODE}
        stack = recording.words(*[STACK + 48, JIT + 9] * 4)
        records.append(recording.sample(2 + n, chain, stack=stack, **state))
    save("names.data", recording.file(records))
    save("root/jit-7.dump", b"")
    for link in map(pathlib.Path, ["root/kallsyms", "root/tmp/perf-7.map"]):
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.hardlink_to("root/jit-7.dump")
    save("names/jitdump", jitdump())
    save("names/map", b"10000 20 py::f:a.py\n0x10020 0x40 _ZN1a1bEi\n10060 9 _RNvC1a1b\n")
    save(
        "names/kallsyms",
        b"ffffffff81000000 T _text\nffffffff81000200 t _ZN1a1bEv\nffffffff81000900 D data\n"
        b"ffffffff81001000 t inside\t[module]\n",
    )


def seed_tracepoints():
    raw = pd.tracepoint_data(pd.Recording())
    for number, (text, _) in enumerate(pd.PRINT_FORMATS):
        save(f"tracepoint/{number}", pd.probe_format(text).encode() + b"\0" + raw)
    save("tracepoint/strings", b'0x8 : "text"\n\0' + raw)


if __name__ == "__main__":
    seed_from_fixtures()
    seed_debug_information()
    seed_recordings()
    seed_names()
    seed_tracepoints()
