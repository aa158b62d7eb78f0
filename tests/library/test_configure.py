"""configure says what to install, and the other lists of packages agree with it."""

import os
import re

import pytest
from support import SOURCE, run


@pytest.fixture(scope="module")
def complaint(tmp_path_factory):
    """What configure says where pkg-config knows no library."""
    if (SOURCE / "config.status").exists():
        pytest.skip("the source folder is configured, so no other folder can be")
    folder = tmp_path_factory.mktemp("configure")
    (folder / "source").symlink_to(SOURCE)
    environment = os.environ | {"PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_PATH": ""}
    return run("source/configure", "--quiet", cwd=folder, env=environment, status=1).stderr


def packages(complaint, installer):
    return set(re.search(f"{installer} install (.*)", complaint)[1].split())


def test_one_run_names_every_missing_package(complaint):
    assert packages(complaint, "Debian: apt-get") >= {"libdw-dev", "libyajl-dev"}
    assert packages(complaint, "Fedora: dnf") >= {"elfutils-devel", "yajl-devel"}


@pytest.mark.parametrize("name", ["tools/install-packages", "debian/control"])
def test_list_has_what_configure_needs(complaint, name):
    listed = set(re.findall(r"[\w.+-]+", (SOURCE / name).read_text()))
    assert packages(complaint, "apt-get") - listed == set()
