"""The builds of Ruby that the tests record."""

import os
from pathlib import Path

import pytest

from support.tools import BUILD, PROGRAMS

# `make test-runtimes` names them all. Debian's is stripped, and is the oldest version.
VERSIONS = os.environ.get("RUBY_VERSIONS", "debian 4.0").split()
NEWEST = VERSIONS[-1]
SCENES = PROGRAMS / "runtimes/scenes.rb"
MODES = {"plain": [], "yjit": ["--yjit", "--yjit-call-threshold=1", "--yjit-exec-mem-size=16"]}


def prefix_of(version):
    prefix = Path("/usr") if version == "debian" else BUILD / f"ruby{version}"
    if not (prefix / "bin/ruby").exists():
        pytest.skip(f"Ruby ({version}) is not installed: `make rubies` needs micromamba")
    return prefix


def ruby_of(version, mode="plain"):
    return [prefix_of(version) / "bin/ruby", "--disable-gems", *MODES[mode]]
