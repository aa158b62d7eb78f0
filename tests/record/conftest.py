import pytest
from recording import Programs, need_permission, open_folder


@pytest.fixture(scope="session")
def programs():
    need_permission()
    with open_folder() as folder:
        yield Programs(folder)


@pytest.fixture(autouse=True)
def here(programs, monkeypatch):
    """Each test has a folder of its own, which is also its home and so holds its build-id cache."""
    with open_folder() as folder:
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HOME", str(folder))
        yield folder
        monkeypatch.undo()
