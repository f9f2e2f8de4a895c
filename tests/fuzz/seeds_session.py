"""seeds_session.py DIR: the example sessions, and one with anchors."""

import shutil
import sys
from pathlib import Path

for example in (Path(__file__).resolve().parents[2] / "configs").glob("*.yaml"):
    shutil.copy(example, sys.argv[1])
Path(sys.argv[1], "rules.yaml").write_text(
    "attributes: [{where: a=b*, set: {c: '{a}${X}'}, rename: [d=e], drop: f}]\n")
Path(sys.argv[1], "anchors.yaml").write_text(
    "labels: [&a {name: A, prefixes: &p [a]}, {<<: [*a], name: B}]\ntargets: {names: *p}\n")
