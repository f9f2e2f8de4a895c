"""Programs that several test files record, built once."""

import pytest

from support.tools import build


def program_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def built(tmp_path_factory):
        return build(f"{name}.c", tmp_path_factory.mktemp(name))
    return built


chain = program_fixture("chain")
threads = program_fixture("threads")
waits = program_fixture("waits")
