import random

import pytest
import support
import synthetic


@pytest.fixture(scope="session")
def samples():
    return synthetic.random_samples(random.Random(1), 400)


@pytest.fixture(scope="session")
def recording(tmp_path_factory, samples):
    return synthetic.write(tmp_path_factory.mktemp("random"), samples)


@pytest.fixture(scope="session")
def inlined(tmp_path_factory):
    return synthetic.write_inlined(tmp_path_factory.mktemp("inlined"))


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Each hostile name is a function under `main`. More are in the thread's name and the paths."""
    samples = [synthetic.Sample(("main", name), comm="<b>\n\udcff") for name in synthetic.HOSTILE]
    return synthetic.write(tmp_path_factory.mktemp("hostile"), samples, name="<i>\x1b\n.data")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """With DWARF 5, perf names the wrong source file for code from a header."""
    source = support.TESTDATA / "output" / "threads.c"
    path = tmp_path_factory.mktemp("program") / "threads"
    return support.build(path, "-O1", "-gdwarf-4", "-pthread", source)
