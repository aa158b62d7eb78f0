"""What `make install` gives, used as a newcomer would: by pkg-config, from outside the checkout."""

import os
import re
import sys

import pytest
from installation import API, CC, HEADER, SANITIZED, make, sampling, workload
from support import SOURCE, TESTDATA, need, perf_record, run

STRICT = ["-Wall", "-Wextra", "-Werror"]


class Installation:
    def __init__(self, root):
        make("install", f"DESTDIR={root}")
        self.root = root
        self.folder = next(root.rglob("perfunwind.pc")).parent.parent

    def library(self, suffix):
        path = self.folder / f"libperfunwind{suffix}"
        return path if path.exists() else pytest.skip(f"{path.name} was not built")

    def flags(self, suffix):
        """What links a program with the library of this suffix."""
        library = self.library(suffix)
        search = f"{self.folder}/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
        environment = os.environ | {"PKG_CONFIG_PATH": search}
        query = ["pkg-config", "--cflags", "--libs", "perfunwind"]
        for name in "libdir", "includedir":
            path = run("pkg-config", f"--variable={name}", "perfunwind", env=environment).stdout
            query.append(f"--define-variable={name}={self.root}{path.strip()}")
        if suffix == ".so":
            return [*run(*query, env=environment).stdout.split(), f"-Wl,-rpath,{self.folder}"]
        flags = run(*query, "--static", env=environment).stdout.split()
        return [f"-l:{library.name}" if flag == "-lperfunwind" else flag for flag in flags]

    def example(self, name):
        program = self.root / name
        suffix = ".so" if (self.folder / "libperfunwind.so").exists() else ".a"
        run(*CC, *STRICT, "-o", program, SOURCE / f"examples/{name}.c", *self.flags(suffix))
        return program


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture(scope="module")
def recording(program):
    return perf_record(program.parent / "perf.data", program)


def symbols(library, *options):
    listing = run("nm", "--format=just-symbols", *options, library).stdout
    names = {line.split("@")[0] for line in listing.split() if not line.endswith(":")}
    return names - {"___asan_globals_registered"}


def test_uninstall_removes_what_install_gave(tmp_path):
    def names():
        return {path.name for path in tmp_path.rglob("*") if not path.is_dir()}

    make("install", f"DESTDIR={tmp_path}")
    assert names() >= {"perfunwind", "perfunwind.h", "perfunwind.1", "libperfunwind.3"}
    make("uninstall", f"DESTDIR={tmp_path}")
    assert names() == set()


@pytest.mark.parametrize(
    "language, standard", [("c", "c99"), ("c", "c23"), ("c++", "c++11"), ("c++", "c++23")]
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_header_stands_alone(compiler, language, standard):
    options = ["-x", language, f"-std={standard}", "-pedantic", "-fsyntax-only"]
    run(need(compiler), *STRICT, *options, "-include", HEADER, os.devnull)


def test_shared_library_exports_just_the_header(installed):
    listing = run("nm", "-D", "--defined-only", "-j", installed.library(".so")).stdout
    exports = dict(line.split("@@") for line in listing.split() if "@@" in line)
    assert set(exports) == API
    assert {line for line in listing.split() if "@@" not in line} == set(exports.values())


def test_static_library_exports_just_the_header(installed):
    assert symbols(installed.library(".a"), "--defined-only", "--extern-only") == API


def test_library_cannot_print_exit_or_handle_signals(installed):
    forbidden = r"std(out|err)|_*v?printf(_chk)?|puts|putchar|perror|v?(err|warn)x?|_?exit|abort"
    forbidden += r"|(__sysv_)?signal|sigaction|setlocale|setenv|chdir|umask|_Unwind_\w+|unw_\w+"
    imports = symbols(installed.library(".a"), "--undefined-only")
    assert "elf_end" in imports
    assert [name for name in imports if re.fullmatch(forbidden, name)] == []


def test_library_does_not_bring_libunwind(installed):
    loaded = run("ldd", installed.library(".so")).stdout
    assert "libdw" in loaded and "libunwind" not in loaded


@pytest.mark.parametrize("suffix", [".so", ".a"])
def test_cxx_host_keeps_its_exceptions_and_its_symbols(installed, tmp_path, suffix):
    source = TESTDATA / "library/host.cc"
    run(*CC, "-no-pie", "-o", tmp_path / "host", source, *installed.flags(suffix), "-lstdc++")
    result = run(tmp_path / "host")
    assert re.fullmatch(r"host::name_address.*\ncaught\n", result.stdout)
    assert result.stderr == ""


@pytest.mark.skipif(SANITIZED, reason="sanitizers need the dynamic loader")
def test_wholly_static_program(installed, recording, tmp_path):
    source = SOURCE / "examples/print_stacks.c"
    run(*CC, "-static", "-o", tmp_path / "static", source, *installed.flags(".a"))
    assert "\tcount_primes\n\tmain\n" in run(tmp_path / "static", recording).stdout


def test_example_prints_stacks(installed, recording):
    example = installed.example("print_stacks")
    result = run(example, recording)
    assert re.search(r"^program \d+: whole.*\n\tcount_primes\n\tmain\n", result.stdout, re.M)
    assert result.stderr == ""
    assert "missing.data" in run(example, "missing.data", status=1).stderr


def test_example_profiles_a_child(installed, program):
    result = sampling(installed.example("profile_child"), program)
    assert re.search(r"^program;_start;.*;main;count_primes$", result.stdout, re.M)
    assert result.stderr == ""


def test_example_unwinds_its_own_samples(installed):
    result = sampling(installed.example("own_event_loop"))
    assert re.search(r"^whole.*: _start .* main work$", result.stdout, re.M)
    assert result.stderr == ""


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_example_in_python(installed, recording):
    environment = os.environ | {"LD_LIBRARY_PATH": str(installed.library(".so").parent)}
    example = [sys.executable, SOURCE / "examples/top_functions.py"]
    assert re.search(r"\d count_primes\n", run(*example, recording, env=environment).stdout)
    assert "missing.data" in run(*example, "missing.data", env=environment, status=1).stderr
