#!/usr/bin/env python3
"""Prints the functions in which most samples fell: top_functions.py [FILE]"""

import collections
import ctypes
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_uint32, c_uint64, c_void_p

PU_OK, PU_END = 0, 1


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("os_errno", c_int), ("message", ctypes.c_char * 504)]


# A struct that the library hands out by pointer needs only the fields up to the last one used.
class Name(ctypes.Structure):
    _fields_ = [("symbol", c_char_p)]


class Location(ctypes.Structure):
    _fields_ = [("module", c_void_p), ("name", POINTER(Name))]


class Frame(ctypes.Structure):
    _fields_ = [
        ("address", c_uint64),
        ("location", POINTER(Location)),
        ("method", ctypes.c_uint8),
        ("is_call", ctypes.c_bool),
    ]


class Sample(ctypes.Structure):
    _fields_ = [
        ("event", c_void_p),
        ("comm", c_char_p),
        ("pid", c_int32),
        ("tid", c_int32),
        ("cpu", c_int32),
        ("stop", c_int),
        ("time", c_uint64),
        ("period", c_uint64),
        ("frames", POINTER(Frame)),
        ("frame_count", c_uint32),
    ]


def count_leaves(path: str) -> collections.Counter[bytes]:
    library = ctypes.CDLL("libperfunwind.so.0")
    session, sample, error = c_void_p(), POINTER(Sample)(), Error()
    leaves: collections.Counter[bytes] = collections.Counter()

    status = library.pu_session_open(os.fsencode(path), None, byref(session), byref(error))
    while status == PU_OK:
        status = library.pu_session_next(session, byref(sample), byref(error))
        if status == PU_OK and sample[0].frame_count:
            leaves[sample[0].frames[0].location[0].name[0].symbol or b"[unknown]"] += 1
    library.pu_session_close(session)
    if status != PU_END:
        sys.exit(os.fsdecode(error.message))
    return leaves


if __name__ == "__main__":
    for symbol, count in count_leaves(sys.argv[1] if sys.argv[1:] else "perf.data").most_common(10):
        print(f"{count:8} {symbol.decode(errors='replace')}")
