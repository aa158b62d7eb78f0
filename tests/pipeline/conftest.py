import pytest
import support


@pytest.fixture(scope="session")
def compilers(tmp_path_factory):
    """A real recording of many short processes, two at a time."""
    source = support.TESTDATA / "bench" / "short.c"
    job = f"{support.need('gcc')} -O2 -c {source} -o /dev/null"
    script = f"for _ in 1 2 3 4 5 6 7 8 9 10; do {job} & {job}; wait; done"
    return support.perf_record(tmp_path_factory.mktemp("gcc") / "perf.data", "sh", "-c", script)
