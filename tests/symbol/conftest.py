import os
import tempfile

import pytest
from names import SOURCES
from support import need, run


@pytest.fixture(scope="session")
def go_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "squares"
    environment = {"GOCACHE": tempfile.mkdtemp(dir=program.parent), **os.environ}
    run(need("go"), "build", "-o", program, SOURCES / "squares.go", env=environment)
    return program
