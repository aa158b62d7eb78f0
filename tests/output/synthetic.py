"""Recordings whose every sample is known, made without sampling anything."""

import collections
import dataclasses
import struct

import support

TEXT_START = 0x1000
FUNCTION_SIZE = 16
LOAD_ADDRESS = 0x7F0000000000
MISSING_ADDRESS = 0x400000
JIT_ADDRESS = 0x500000
KERNEL_ADDRESS = 0xFFFFFFFF81000000
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
BUILD_ID = bytes(range(20))
# IP, TID, TIME, CALLCHAIN, CPU, PERIOD, REGS_USER, STACK_USER and IDENTIFIER.
SAMPLE_TYPE = 0x1 | 0x2 | 0x4 | 0x20 | 0x80 | 0x100 | 0x1000 | 0x2000 | 0x10000
REGISTERS = 0x1C0  # bp, sp and ip.
EVENTS = {"cpu-clock": (1, 0), "page-faults": (1, 2), "cycles": (0, 0), "offcpu-time": (1, 10)}


@dataclasses.dataclass(frozen=True)
class Sample:
    """A stack is outermost first. It holds addresses, or names; "k:" marks the kernel's."""

    stack: tuple
    period: int = 1_000_000
    comm: str = "app"
    pid: int = 100
    tid: int = 100
    event: str = "cpu-clock"
    is_broken: bool = False  # Then the only frame is "gone+0x10", in a file that is missing.


def sample(stack, milliseconds=1, **rest):
    return Sample(tuple(stack.split()), milliseconds * 1_000_000, **rest)


# Each is a name, and how every output must show it.
HOSTILE = {
    "</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
    "<!--<script>": "<!--<script>",
    "quote\"'`\\&amp;%s%n": "quote\"'`\\&amp;%s%n",
    "semi;colon": "semi;colon",
    "new\nline\r\ttab": r"new\x0aline\x0d\x09tab",
    "\x1b[2Jescape\x7f\x9b": r"\x1b[2Jescape\x7f\xc2\x9b",
    "bad\udcff\udcc0\udc80\udced\udca0\udc80\udce2": r"bad\xff\xc0\x80\xed\xa0\x80\xe2",
    "turn\u202eline\u2028": r"turn\xe2\x80\xaeline\xe2\x80\xa8",
    "größe_関数_🔥": "größe_関数_🔥",
}


def encode(name):
    return name.encode(errors="surrogateescape")


def padded(name):
    text = encode(name)
    return text + bytes(8 - len(text) % 8)


def elf(names):
    """An x86-64 library with one function for each name."""
    size = FUNCTION_SIZE * max(len(names), 1)
    strings, symbols = bytearray(b"\0.text\0.symtab\0.strtab\0"), bytearray(24)
    for index, name in enumerate(names):
        address = TEXT_START + FUNCTION_SIZE * index
        symbols += struct.pack("<IBBHQQ", len(strings), 0x12, 0, 1, address, FUNCTION_SIZE)
        strings += encode(name) + b"\0"
    strings += bytes(-len(strings) % 8)
    symbols_at = TEXT_START + size
    strings_at = symbols_at + len(symbols)
    note = struct.pack("<III4s", 4, len(BUILD_ID), 3, b"GNU") + BUILD_ID
    section = struct.Struct("<IIQQQQIIQQ").pack
    sections = [
        bytes(64),
        section(1, 1, 6, TEXT_START, TEXT_START, size, 0, 0, 16, 0),
        section(7, 2, 0, 0, symbols_at, len(symbols), 3, 1, 8, 24),
        section(15, 3, 0, 0, strings_at, len(strings), 0, 0, 1, 0),
        section(0, 7, 2, 176, 176, len(note), 0, 0, 4, 0),
    ]
    head = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", 3, 62, 1, 0, 64, strings_at + len(strings), 0, 64, 56, 2, 64, 5, 3
    )
    head += struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, symbols_at, symbols_at, 0x1000)
    head += struct.pack("<IIQQQQQQ", 4, 4, 176, 176, 176, len(note), len(note), 4) + note
    return head.ljust(TEXT_START, b"\0") + b"\xcc" * size + symbols + strings + b"".join(sections)


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_record(kind, body, time, misc=2):
    return record(kind, body + struct.pack("<IIQQQ", 0, 0, time, 0, 1), misc)


def mmap(pid, start, size, path, time, misc=2, offset=0):
    body = struct.pack("<iiQQQ", pid, pid, start, size, offset) + padded(path)
    return side_record(1, body, time, misc)


def event_records(names):
    for number, name in enumerate(names, 1):
        flags = 1 << 10 | 1 << 18  # freq and sample_id_all.
        kind, config = EVENTS[name]
        attr = struct.pack("<IIQQQQQ", kind, 128, config, 1000, SAMPLE_TYPE, 0, flags)
        attr = (attr.ljust(80, b"\0") + struct.pack("<QI", REGISTERS, 8)).ljust(128, b"\0")
        yield record(64, attr + struct.pack("<Q", number))
    for number, name in enumerate(names, 1):
        yield record(78, struct.pack("<QQ", 2, number) + padded(name))
    yield record(80, struct.pack("<QI8s4x", 6, 12, b"x86_64"))


def is_kernel(frame):
    return isinstance(frame, str) and frame.startswith("k:")


def sample_record(one, time, event_id, addresses):
    frames = [addresses.get(frame, frame) for frame in reversed(one.stack)]
    kernel = [address for address in frames if address >= KERNEL_ADDRESS]
    user = frames[len(kernel) :]
    chain = [CONTEXT_KERNEL] * bool(kernel) + kernel + [CONTEXT_USER] * bool(user) + user
    ip = frames[0] if frames else MISSING_ADDRESS + 0x10
    body = struct.pack("<QQiiQQQ", event_id, ip, one.pid, one.tid, time, 0, one.period)
    body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
    body += struct.pack("<7Q", 2, 0, 0x7FFC0000, ip, 8, 0, 8) if one.is_broken else bytes(16)
    return record(9, body, misc=1 if kernel else 2)


def time_of(index):
    return 5_000_000_000 + 1_000_000 * index


@dataclasses.dataclass
class Recording:
    path: object
    library: object
    options: list

    def run(self, command, *arguments, **options):
        return support.perfunwind(command, "-i", self.path, *self.options, *arguments, **options)

    def output(self, *arguments):
        return self.run(*arguments).stdout

    def export(self, name, *arguments):
        path = self.path.with_name(name)
        self.run("export", "-o", path, *arguments)
        return path

    def folded(self, *arguments):
        return parse_folded(self.output("export", "--format", "folded", *arguments))


def parse_folded(text):
    lines = [line.rsplit(" ", 1) for line in text.split("\n")[:-1]]
    stacks = {stack: int(weight) for stack, weight in lines}
    assert len(stacks) == len(lines), "a stack is there twice"
    return stacks


def write(folder, samples, name="test.data", events=None, library=None):
    """Writes a recording in pipe mode. Its library is made too, unless one is given."""
    frames = {frame: None for one in samples for frame in one.stack if isinstance(frame, str)}
    user = [frame for frame in frames if not is_kernel(frame)]
    kernel = ["k:_text", *filter(is_kernel, frames), "k:_etext"]
    starts = {frame: KERNEL_ADDRESS + FUNCTION_SIZE * i for i, frame in enumerate(kernel)}
    kallsyms = folder / f"{name}.kallsyms"
    kallsyms.write_text("".join(f"{start:x} T {frame[2:]}\n" for frame, start in starts.items()))
    starts |= {frame: LOAD_ADDRESS + TEXT_START + FUNCTION_SIZE * i for i, frame in enumerate(user)}
    addresses = {frame: start + 8 for frame, start in starts.items()}
    if not library:
        library = folder / f"{name}.so"
        library.write_bytes(elf(user))

    events = events or list({one.event: None for one in samples}) or ["cpu-clock"]
    parts = [b"PERFILE2" + struct.pack("<Q", 16), *event_records(events)]
    parts.append(mmap(-1, KERNEL_ADDRESS, 1 << 24, "[kernel.kallsyms]_text", 0, 1, KERNEL_ADDRESS))
    comms, pids = {}, set()
    for index, one in enumerate(samples):
        time = time_of(index)
        if comms.get(one.tid) != one.comm:
            comms[one.tid] = one.comm
            body = struct.pack("<ii", one.pid, one.tid) + padded(one.comm)
            parts.append(side_record(3, body, time - 2))
        if one.pid not in pids:
            pids.add(one.pid)
            parts.append(mmap(one.pid, LOAD_ADDRESS, 1 << 28, str(library), time - 1))
            parts.append(mmap(one.pid, MISSING_ADDRESS, 0x1000, f"{folder}/gone", time - 1))
            parts.append(mmap(one.pid, JIT_ADDRESS, 0x1000, "//anon", time - 1))
        parts.append(sample_record(one, time, events.index(one.event) + 1, addresses))
    (folder / name).write_bytes(b"".join(parts))
    return Recording(folder / name, library, ["--kallsyms", kallsyms])


def write_inlined(folder):
    """Three samples in `leaf`, inlined into `middle` and that into `outer`, and one in `plain`."""
    source = support.TESTDATA / "output" / "inlined.c"
    library = support.build(folder / "inlined.so", "-O1", "-g", "-shared", "-fPIC", source)
    lines = [line.split() for line in support.run("nm", library).stdout.splitlines()]
    starts = {line[2]: int(line[0], 16) for line in lines if len(line) == 3}
    outer, plain = (LOAD_ADDRESS + starts[name] + 32 for name in ("outer", "plain"))
    samples = [Sample((plain, outer))] * 3 + [Sample((plain,))]
    return write(folder, samples, library=library)


def names(one):
    """A sample's frames as every output should show them, outermost first."""
    if one.is_broken:
        return ["[file missing]", "gone+0x10"]
    return [frame.removeprefix("k:") for frame in one.stack]


def add_up(pairs):
    totals = collections.Counter()
    for key, weight in pairs:
        totals[key] += weight
    return dict(totals)


def expected_folded(samples):
    return add_up((";".join([one.comm, *names(one)]), one.period) for one in samples)


def random_samples(generator, count, functions=12, depth=9):
    """Samples of a few threads, with recursion, kernel frames and broken stacks."""
    samples = []
    for _ in range(count):
        stack = [f"f{generator.randrange(functions)}" for _ in range(generator.randint(1, depth))]
        stack += [f"k:sys{generator.randrange(3)}"] * (generator.random() < 0.2)
        pid, tid = generator.choice([(100, 100), (100, 101), (200, 200)])
        is_broken = generator.random() < 0.05
        period = generator.randint(1, 2000) * 1000
        stack = () if is_broken else tuple(stack)
        samples.append(Sample(stack, period, f"t{tid}", pid, tid, is_broken=is_broken))
    return samples
