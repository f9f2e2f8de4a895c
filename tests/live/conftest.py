"""Programs that several test files record, built once, and a folder for other users."""

import shutil
import tempfile
from pathlib import Path

import pytest

from support.tools import PLUMBLINE, build, need_root


def program_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def built(tmp_path_factory):
        return build(f"{name}.c", tmp_path_factory.mktemp(name))
    return built


chain = program_fixture("chain")
threads = program_fixture("threads")
waits = program_fixture("waits")


@pytest.fixture
def public(chain):
    """A folder that every user may write, holding ./plumbline and ./chain."""
    need_root()
    with tempfile.TemporaryDirectory(prefix="plumbline-") as name:
        folder = Path(name)
        folder.chmod(0o1777)
        shutil.copy(PLUMBLINE, folder / "plumbline")
        shutil.copy(chain, folder)
        yield folder
