"""The program that most of these tests drive."""

import pytest

from support.tools import build


@pytest.fixture(scope="session")
def steps(tmp_path_factory):
    return build("heap/steps.c", tmp_path_factory.mktemp("steps"))
