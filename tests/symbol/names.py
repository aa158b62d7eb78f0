"""Asking our symbolizer, and the tools that it is compared with."""

import dataclasses
import json
import random

from support import BUILD, TESTDATA, need, run

SOURCES = TESTDATA / "symbol"


@dataclasses.dataclass
class Name:
    scopes: list  # (function, file, line), innermost first
    offset: int

    @property
    def symbol(self):
        return self.scopes[-1][0]


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def lookup_with_log(path, addresses, detail="symbols", threads=1, symfs=()):
    command = [BUILD / "tests/symbol/lookup", detail, threads, path, *symfs]
    result = run(*command, input=as_input(addresses), timeout=60)
    names, scopes = [], []
    for line in result.stdout.split("\n")[:-1]:
        if line[:1] == "+" and line[1:].isdigit():
            names.append(Name(scopes, int(line[1:])))
            scopes = []
        else:
            function, file, number = f"\t\t{line}".split("\t")[-3:]
            scopes.append((function, file, int(number) if number.isdigit() else 0))
    return names, result.stderr


def lookup(*arguments, **options):
    names, log = lookup_with_log(*arguments, **options)
    assert not log
    return names


def llvm_scopes(path, addresses):
    command = [need("llvm-symbolizer"), "--output-style=JSON", "--no-demangle", "--obj", path]
    answers = run(*command, input=as_input(addresses)).stdout.splitlines()
    return [
        [(scope["FunctionName"], scope["FileName"], scope["Line"]) for scope in answer["Symbol"]]
        for answer in map(json.loads, answers)
    ]


def functions(path, *options):
    """The address range of each function, by its mangled name."""
    lines = run(need("llvm-nm"), "-P", "--defined-only", *options, path).stdout.splitlines()
    fields = (line.rsplit(" ", 3) for line in lines)
    return {
        name: range(int(start, 16), int(start, 16) + int(size, 16))
        for name, kind, start, size in fields
        if kind in "tTwWi"
    }


def sample_code(path, count=3000):
    addresses = sorted({address for code in functions(path).values() for address in code})
    return sorted(random.Random(1).sample(addresses, min(count, len(addresses))))
