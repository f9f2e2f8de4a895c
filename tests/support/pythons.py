"""The CPython interpreters that the tests record."""

from pathlib import Path

import pytest

from support.tools import BUILD, PROGRAMS

VERSIONS = ["3.11", "3.12", "3.13"]
SCENES = PROGRAMS / "runtimes/scenes.py"


def prefix_of(version):
    """Debian's 3.11 is stripped, and built with PGO and LTO."""
    prefix = Path("/usr") if version == "3.11" else BUILD / f"python{version}"
    if not (prefix / f"bin/python{version}").exists():
        pytest.skip(f"Python {version} is not installed: `make pythons` needs micromamba")
    return prefix


def python_of(version):
    return prefix_of(version) / f"bin/python{version}"
