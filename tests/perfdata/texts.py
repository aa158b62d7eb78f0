"""Picks out of `script`'s text what these tests compare."""

import re

import support


def microseconds(text):
    return [int(whole + part) for whole, part in re.findall(r" (\d+)\.(\d{6}):", text)]


def chains(text):
    return [[frame.address for frame in sample.frames] for sample in support.parse_script(text)]


def is_sanitized():
    return b"__asan_init" in support.PERFUNWIND.read_bytes()
