"""The builds of Node.js that the tests record."""

import os
import re

import pytest

from support.cpu_profile import script_stacks
from support.tools import BUILD, PROGRAMS

# `make test-runtimes` names them all. Debian's is stripped, and is the oldest version.
VERSIONS = os.environ.get("NODE_VERSIONS", "debian 26").split()
NEWEST = VERSIONS[-1]
SCENES = PROGRAMS / "runtimes/scenes.js"


def node_of(version):
    path = BUILD / f"nodejs-{version}/bin/node"
    if not path.exists():
        pytest.skip(f"Node.js {version} is not installed: `make nodes` needs micromamba")
    return path


def assert_is_the_printed_stack(profile, printed):
    """Returns the tiers of its frames, by name."""
    expected = [(file.removeprefix("file://"), int(line)) for file, line in
                re.findall(r"at (?:.*? \()?(.+):(\d+):\d+\)?$", printed, re.MULTILINE)]
    stack = max((stack for stack in script_stacks(profile, idle=True).items()
                 if stack[0] and stack[0][-1][0] == "doze"), key=lambda pair: pair[1])[0][::-1]
    assert len(expected) >= 8
    assert [(frame[1], frame[3]) for frame in stack[:len(expected)]] == expected
    assert [frame[0] for frame in stack[:6]] == ["doze", "get 測定", "holder.assigned", "crowded",
                                                 "traced", "asleep"]
    return {frame[0]: frame[4] for frame in stack}
