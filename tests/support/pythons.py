"""The CPython interpreters that the tests record."""

import os
from pathlib import Path

import pytest

from support.tools import BUILD, PROGRAMS

# `make test-runtimes` sets the variable. A free-threaded build ends in t.
VERSIONS = ["3.9", "3.11", "3.13", "3.14t"]
if os.environ.get("EVERY_RUNTIME"):
    VERSIONS += ["3.10", "3.12", "3.13t", "3.14", "3.15"]
SCENES = PROGRAMS / "runtimes/scenes.py"


def prefix_of(version):
    """Debian's 3.11 is stripped, and built with PGO and LTO."""
    prefix = Path("/usr") if version == "3.11" else BUILD / f"python{version}"
    if not (prefix / f"bin/python{version}").exists():
        pytest.skip(f"Python {version} is not installed: `make pythons` needs micromamba")
    return prefix


def python_of(version):
    return prefix_of(version) / f"bin/python{version}"
