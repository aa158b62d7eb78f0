"""What the tests of the installed files, the manuals and the docs share."""

import os
import re
import shlex

import pytest
from support import BUILD, SOURCE, build, perfunwind, run

HEADER = SOURCE / "include/perfunwind.h"
API = set(re.findall(r"\b(pu_\w+)\(", HEADER.read_text())) - {"pu_log_fn"}

# A program that links the library needs the library's compiler and sanitizers.
CC = shlex.split(os.environ.get("PERFUNWIND_CC", "cc"))
SANITIZED = any(word.startswith("-fsanitize") for word in CC)


def make(*arguments):
    """Runs make in the build folder, apart from the make that runs the tests."""
    return run("make", "-s", "-C", BUILD, *arguments, env=os.environ | {"MAKEFLAGS": ""})


def commands():
    return set(re.findall(r"^  ([a-z]+)  ", perfunwind("--help").stdout, re.M))


def long_options(command):
    return set(
        re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)", perfunwind(command, "--help").stdout, re.M)
    )


def workload(folder):
    return build(folder / "program", "-O2", "-g", SOURCE / "examples/workload.c")


def sampling(*command):
    """Runs a command that takes samples. Skips the test where that is not permitted."""
    result = run(*command, status=None)
    if result.returncode and re.search("perf_event_(open|paranoid)", result.stderr):
        pytest.skip("sampling is not permitted")
    assert result.returncode == 0, result.stderr
    return result
