import pytest
import support


@pytest.fixture
def script(tmp_path):
    """Runs `perfunwind script` on a recording that is given as bytes."""

    def run(data, *options, status=0):
        (tmp_path / "perf.data").write_bytes(data)
        return support.perfunwind("script", "-i", tmp_path / "perf.data", *options, status=status)

    return run


@pytest.fixture(scope="session")
def with_stacks(tmp_path_factory):
    """A real recording with stack copies, and the options that find its programs."""
    folder = tmp_path_factory.mktemp("stacks")
    support.run("tar", "-C", folder, "-xf", support.TESTDATA / "arch" / "amd64.tar.xz")
    return folder / "perf.data", ("--symfs", folder)
