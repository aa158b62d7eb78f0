"""The little of perf.data that the benchmark must take apart itself."""

import struct
from collections.abc import Iterator

DATA_FIELD = 40  # In the header: the offset and the size of the records.
COMPRESSED, COMPRESSED2 = 81, 83
EMPTY_LAST_BLOCK = b"\1\0\0"


def records(recording: bytes) -> Iterator[bytes]:
    at, size = struct.unpack_from("<QQ", recording, DATA_FIELD)
    end = at + size
    while at < end:
        (size,) = struct.unpack_from("<H", recording, at + 6)
        yield recording[at : at + size]
        at += size


def zstd_stream(recording: bytes) -> Iterator[bytes]:
    """What `perf record -z` compressed, as the frame that perf never closes."""
    for record in records(recording):
        if record[0] == COMPRESSED:
            yield record[8:]
        elif record[0] == COMPRESSED2:
            yield record[16 : 16 + int.from_bytes(record[8:16], "little")]
    yield EMPTY_LAST_BLOCK
