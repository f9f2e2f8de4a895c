"""The builds of Node.js that the tests record."""

import os
import platform

import pytest

from support.tools import BUILD, PROGRAMS

# `make test-runtimes` names them all. Debian's is stripped, and is the oldest version.
VERSIONS = os.environ.get("NODE_VERSIONS", "debian 26").split()
NEWEST = VERSIONS[-1]
SCENES = PROGRAMS / "runtimes/scenes.js"


def node_of(version):
    path = BUILD / f"nodejs-{version}/bin/node"
    if platform.machine() != "x86_64":
        pytest.skip("JavaScript frames are read only on x86-64")
    if not path.exists():
        pytest.skip(f"Node.js {version} is not installed: `make nodes` needs micromamba")
    return path
