"""The examples in the README and in docs/ work. docs/contributing.md says which are run."""

import os
import re
import shutil
import subprocess

import pytest
from installation import HEADER, commands, long_options, sampling, workload
from support import BUILD, PERFUNWIND, SOURCE, perf_record, run

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def at_hand(tmp_path_factory):
    folder = tmp_path_factory.mktemp("at_hand")
    program = workload(folder)
    perf_record(folder / "perf.data", program, frequency=999)
    for name in "before.data", "after.data":
        sampling(PERFUNWIND, "record", "-N", "-o", folder / name, program)
    return folder


@pytest.fixture
def busy_process(at_hand):
    with subprocess.Popen([at_hand / "program", "300"]) as process:
        yield process
        process.kill()


@pages_with("sh")
def test_commands_run(page, at_hand, busy_process, tmp_path):
    folder = shutil.copytree(at_hand, tmp_path / "work")
    environment = os.environ | {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "PID": str(busy_process.pid),
    }
    for block in blocks(page, "sh"):
        run("bash", "-e", "-o", "pipefail", "-xc", block, cwd=folder, env=environment)


@pages_with("bash")
def test_commands_that_cannot_run_here_have_real_options(page):
    text = "".join(blocks(page, "bash")).replace("\\\n", "")
    for command, rest in re.findall(r"(?<![\w/=-])perfunwind +(\w+)(.*)", text):
        assert command in commands()
        # Up to the first operand, as what follows that may be another program's.
        options = re.match(r"( +--?\w\S*( +[^-\s]\S*)?)*", rest)[0]
        assert set(re.findall(r" (--[\w-]+)", options)) <= long_options(command)


@pages_with("c")
def test_c_compiles(page):
    for block in blocks(page, "c"):
        if "#include <perfunwind.h>" in block:
            options = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{HEADER.parent}"]
            run("cc", *options, "-x", "c", "-", input=block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    links = re.findall(r"\]\(([^)#:]+)[)#]", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
