"""The manual pages and bash completion agree with --help and with the header."""

import re

import pytest
from installation import API, commands, long_options
from support import BUILD, PERFUNWIND, SOURCE, need, run

PAGES = ["perfunwind.1", "perfunwind-crosscheck.1", "libperfunwind.3"]


def page(name):
    path = BUILD / "man" / name
    return path if path.exists() else pytest.skip(f"{name} was not built")


def complete(*words):
    """What Tab offers for the last word after `perfunwind`."""
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _perfunwind "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    result = run("bash", "-c", script, SOURCE / "completion/perfunwind", PERFUNWIND, *words)
    assert result.stderr == ""
    return set(result.stdout.split())


@pytest.mark.parametrize("name", PAGES)
def test_page_is_well_formed(name):
    assert run(need("mandoc"), "-T", "lint", "-W", "warning", page(name), status=None).stdout == ""


def test_page_has_every_option_of_every_command():
    text = page("perfunwind.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS (\w+)\n(.*?)(?=^\.S[SH])", text, re.M | re.S))
    assert set(sections) == commands()
    for command, section in sections.items():
        listed = set(re.findall(r"^\.TP\n.*?(--[\w-]+)", section, re.M))
        assert listed == long_options(command) - {"--help", "--usage", "--version"}


def test_library_page_has_every_function():
    assert set(re.findall(r'(pu_\w+) "?\(\)', page("libperfunwind.3").read_text())) == API


def test_completion_of_commands():
    assert complete("") == commands()
    assert complete("re") == {"record", "report"}
    assert "--version" in complete("--")


def test_completion_of_options():
    for command in commands():
        assert complete(command, "--") == long_options(command)
    assert complete("script", "-i", "perf.data", "--no-in") == {"--no-inline"}


def test_completion_of_formats():
    assert complete("export", "--format", "f") == {"firefox", "folded"}
    assert complete("export", "--format", "=", "h") == {"html"}


def test_completion_of_what_is_recorded():
    assert "sleep" in complete("record", "--", "slee")
    assert complete("record", "--", "sleep", "--") == set()
    assert complete("script", "-i", "") == set()
