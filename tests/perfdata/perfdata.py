"""Builds perf.data byte by byte, in any layout and either byte order, sharing no code with src/."""

import dataclasses
import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << n for n in range(11))
BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << n for n in range(11, 17))
TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE, CODE_PAGE = (
    1 << n for n in range(17, 24)
)
USUAL = IP | TID | TIME | PERIOD | CALLCHAIN
KERNEL_CONTEXT, USER_CONTEXT, DEFERRED_CONTEXT = (2**64 - n for n in (128, 512, 640))
SAMPLE_ID_ALL, DEFER_CALLCHAIN = 18, 38
KERNEL_MODE, USER_MODE = 1, 2
REGISTER_MASK = 0x1C0  # x86-64's frame pointer, stack pointer and instruction pointer.


@dataclasses.dataclass
class Event:
    name: str = "cpu-clock"
    sample_type: int = USUAL
    ids: tuple = (1,)
    type: int = 1
    config: int = 0
    read_format: int = 0
    branch_type: int = 0
    flags: tuple = (SAMPLE_ID_ALL,)


def padded(data, multiple=8):
    return data + bytes(-len(data) % multiple)


def stored_zstd(data):
    """A zstd frame of raw blocks that, like perf's, never ends."""
    blocks = (data[start : start + 1000] for start in range(0, len(data), 1000))
    return b"\x28\xb5\x2f\xfd\x00\x50" + b"".join(
        (len(block) << 3).to_bytes(3, "little") + block for block in blocks
    )


class Recording:
    def __init__(self, *events, order="<", attr_size=128, arch="x86_64"):
        self.events = events or (Event(),)
        self.order = order
        self.attr_size = attr_size
        self.features = {3: self.string("host"), 6: self.string(arch), 12: self.event_desc()}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = padded(text.encode() + b"\0", 64)
        return self.pack("I", len(data)) + data

    def attr(self, event):
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in event.flags)
        data = self.pack("II", event.type, self.attr_size)
        data += self.words(event.config, 1000, event.sample_type, event.read_format, flags, 0, 0, 0)
        data += self.pack("QQIiQ", event.branch_type, REGISTER_MASK, 64, 0, REGISTER_MASK)
        return data.ljust(self.attr_size, b"\0")[: self.attr_size]

    def event_desc(self):
        data = self.pack("II", len(self.events), self.attr_size)
        for event in self.events:
            data += self.attr(event) + self.pack("I", len(event.ids))
            data += self.string(event.name) + self.words(*event.ids)
        return data

    def add_tracepoint_format(self, system, text):
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        data += b"header_page\0" + self.words(0) + b"header_event\0" + self.words(0)
        data += self.pack("II", 0, 1) + system.encode() + b"\0" + self.pack("IQ", 1, len(text))
        strings = b'0x8 : "text"\n'
        data += text.encode() + self.pack("II", 0, len(strings))
        self.features[1] = data + strings + self.words(0)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side_record(self, kind, body, time, tid=7, misc=USER_MODE):
        event = self.events[0]
        trailer = {
            TID: self.pack("II", tid, tid),
            TIME: self.words(time),
            ID: self.words(event.ids[0]),
            STREAM_ID: self.words(event.ids[0]),
            CPU: self.pack("II", 0, 0),
            IDENTIFIER: self.words(event.ids[0]),
        }
        if SAMPLE_ID_ALL in event.flags:
            body += b"".join(data for bit, data in trailer.items() if event.sample_type & bit)
        return self.record(kind, body, misc)

    def comm(self, name, time=0, tid=7):
        body = self.pack("II", tid, tid) + padded(name.encode() + b"\0")
        return self.side_record(3, body, time, tid)

    def mmap(self, path, start, length, time=0, offset=0, tid=7, mode=USER_MODE):
        body = self.pack("iiQQQ", tid, tid, start, length, offset) + padded(path.encode() + b"\0")
        return self.side_record(1, body, time, max(tid, 0), mode)

    def deferred(self, cookie, chain, time, tid=7):
        return self.side_record(22, self.words(cookie, len(chain), *chain), time, tid)

    def round(self):
        return self.record(68)

    def branches(self, event):
        index = self.words(9) if event.branch_type & 1 << 17 else b""
        counters = self.words(5, 5) if event.branch_type & 1 << 19 else b""
        return self.words(2) + index + self.words(*range(6)) + counters

    def sample(self, time, chain=(USER_CONTEXT, 0x1000), event=None, **fields):
        event = event or self.events[0]
        tid, raw, stack = (
            fields.get("tid", 7),
            fields.get("raw", bytes(4)),
            fields.get("stack", b""),
        )
        registers = fields.get("registers")
        identifier, filler = self.words(event.ids[-1]), self.words(0xF111)
        in_order = {
            IDENTIFIER: identifier,
            IP: self.words(next((entry for entry in chain if entry < DEFERRED_CONTEXT), 0x1000)),
            TID: self.pack("II", tid, tid),
            TIME: self.words(time),
            ADDR: filler,
            ID: identifier,
            STREAM_ID: identifier,
            CPU: self.pack("II", 3, 0),
            PERIOD: self.words(fields.get("period", 1000)),
            READ: self.words(*fields.get("read", [0])),
            CALLCHAIN: self.words(len(chain), *chain),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self.branches(event),
            REGS_USER: self.words(2, *registers) if registers else self.words(0),
            STACK_USER: self.words(len(stack)) + (stack and stack + self.words(len(stack))),
            WEIGHT: filler,
            DATA_SRC: filler,
            TRANSACTION: filler,
            REGS_INTR: self.words(2, 1, 2, 3),
            PHYS_ADDR: filler,
            CGROUP: filler,
            DATA_PAGE: filler,
            CODE_PAGE: filler,
            AUX: self.words(8) + filler,
        }
        body = b"".join(data for bit, data in in_order.items() if event.sample_type & bit)
        return self.record(9, body, fields.get("mode", USER_MODE))

    def compressed(self, records, kind=81, piece=77):
        """The records in payloads of an odd size, so that they straddle them everywhere."""
        data = stored_zstd(b"".join(records))
        pieces = [data[start : start + piece] for start in range(0, len(data), piece)]
        if kind == 83:
            pieces = [self.words(len(payload)) + padded(payload) for payload in pieces]
        return [self.record(kind, payload) for payload in pieces]

    def magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def pipe(self, records):
        data = self.magic() + self.words(16)
        for event in self.events:
            data += self.record(64, self.attr(event) + self.words(*event.ids))
        for number, payload in sorted(self.features.items()):
            if number == 1:
                data += self.record(66, self.pack("I", len(padded(payload)))) + padded(payload)
            else:
                data += self.record(80, self.words(number) + payload)
        return data + b"".join(records)

    def file_start(self, data_size):
        """All that precedes the records."""
        ids = attrs = b""
        for event in self.events:
            attrs += self.attr(event) + self.words(104 + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        bits = sum(1 << number for number in self.features)
        sections = (104 + len(ids), len(attrs), 104 + len(ids + attrs), data_size, 0, 0)
        header = self.magic() + self.words(104, self.attr_size + 16, *sections)
        return header + self.words(*(bits >> 64 * n & 2**64 - 1 for n in range(4))) + ids + attrs

    def file(self, records):
        data = b"".join(records)
        data = self.file_start(len(data)) + data
        offset = len(data) + 16 * len(self.features)
        payloads = [payload for _, payload in sorted(self.features.items())]
        for payload in payloads:
            data += self.words(offset, len(payload))
            offset += len(payload)
        return data + b"".join(payloads)


def probe_format(print_format):
    fields = [
        ("unsigned short common_type", 0, 2),
        ("int common_pid", 4, 4),
        ("int count", 8, 4),
        ("__data_loc char[] path", 12, 4),
        ("unsigned long site", 16, 8),
        ("u8 bytes[4]", 24, 4),
    ]
    lines = [
        f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:{int(name.startswith('int'))};"
        for name, offset, size in fields
    ]
    start = ["name: probe", "ID: 42", "format:"]
    return "\n".join([*start, *lines[:2], "", *lines[2:], "", f"print fmt: {print_format}", ""])


def tracepoint_data(recording, count=5):
    return recording.pack("HxxiiIQ", 42, 7, count, 8 << 16 | 28, 8) + b"\1\2\3\4abc\0\0\0\0\0"


# Each with the text that it gives for that data.
PRINT_FORMATS = [
    ('"count=%d path=%s", REC->count, __get_str(path)', "count=5 path=abc"),
    ('"%s", REC->count & 1 ? "odd" : "even"', "odd"),
    ('"%lu %03x", (unsigned long)REC->count / 2, REC->bytes[REC->count]', "2 062"),
    ('"[%*d] %.*s", REC->count, 1, 2, __get_str(path)', "[    1] ab"),
    ('"%s", __print_flags(REC->count, "|", { 1, "A" }, { (1UL << 2), "C" })', "A|C"),
    ('"%s", __print_symbolic(REC->count, { 4, "four" }, { 5, "five" })', "five"),
    ('"%s", __print_hex(REC->bytes, REC->count)', "01 02 03 04 61"),
    ('"%s", __print_array(__get_dynamic_array(path), 2, 1)', "97 98"),
    ('"%pI4 %s", REC->bytes, REC->site', "1.2.3.4 text"),
]


def tracepoint_recording(text=None, order="<", count=5):
    """A recording with one tracepoint, and its one sample."""
    recording = Recording(Event("test:probe", USUAL | RAW, type=2, config=42), order=order)
    recording.add_tracepoint_format("test", text or probe_format(PRINT_FORMATS[0][0]))
    return recording, [recording.sample(1, raw=tracepoint_data(recording, count))]


def hiperf_recording(order="<"):
    """A sample whose chain is in a table. The last node is its own caller."""
    recording = Recording(order=order)
    nodes = {5: 1 << 63 | 6 << 40 | USER_CONTEXT % 2**40, 6: 8 << 40 | 0x600, 8: 8 << 40 | 0x800}
    table = b"".join(recording.pack("IQ", *node) for node in nodes.items())
    recording.features[197] = recording.pack("4I", 1, 7, 4096, len(nodes)) + table
    body = recording.sample(1, ())[8:] + recording.words(4 << 23 | 5)
    return recording, [recording.record(9, body, USER_MODE)]
