"""A profile read by the real client after its program and sources are gone."""

import re
import shutil

from support.client import opened
from support.profiles import record
from support.symbols import marked_line
from support.tools import PROGRAMS, run


def test_inline_frames_lines_and_source_outlive_the_files(tmp_path):
    project = shutil.copytree(PROGRAMS / "symbols", tmp_path / "project/symbols")
    shutil.copy(PROGRAMS / "spin.h", project.parent)
    run("g++", "-O2", "-g", "store.cc", "audit.cc", "-o", "store", cwd=project)
    profile = record(tmp_path, "--embed-sources", project / "store")
    shutil.rmtree(project.parent)

    with opened(profile.path) as client:
        functions = client.text("thread", "functions", "--thread", "t-0")
        handle = re.search(r"(f-\d+)\b.*store::Basket<long>::weigh", functions)[1]
        source = client.text("function", "annotate", handle)
    assert "store::(anonymous namespace)::pay" in functions
    line = marked_line("store.h", "weigh")
    counted = re.search(rf"^\s*{line}\s.*?(\d+)\s+spin\(seconds\); // line: weigh", source, re.M)
    assert counted and int(counted[1]) > 100, source
