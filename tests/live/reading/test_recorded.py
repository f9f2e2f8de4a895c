"""What the reading commands and the real client make of real recordings."""

import json
import re

import pytest

from support.client import opened
from support.profiles import record
from support.reports import changed, diff
from support.tools import build, isolated, plumbline


def test_recordings_show_a_planted_tenth_and_nothing_else(tmp_path):
    program = build("workload.c", tmp_path)

    def recorded(name, extra_percent):
        path = record(tmp_path, "-F", "10000", "--no-off-cpu", program, 2500, extra_percent).path
        return path.rename(tmp_path / name)
    first, second, slow = recorded("first", 0), recorded("second", 0), recorded("slow", 10)
    same, planted = diff(first, second), diff(first, slow)
    assert changed(same["self"] + same["total"]) == {}
    (encode,) = [row for row in planted["total"] if row["function"] == "encode"]
    assert encode["change_ms"] > encode["noise_ms"]
    # A machine that ran faster meanwhile hides the change, and then it gets no verdict.
    assert encode["verdict"] == "slower" or encode["measured_change_share"] < 0.06
    assert not changed(planted["total"]).keys() & {"parse", "check", "store"}


def test_the_client_finds_a_recorded_process_by_command_line_parent_and_cgroup(tmp_path):
    recorded = record(tmp_path, "--", "sh", "-c", "sleep 0.0517; true")
    (process,) = [each for each in recorded.json["plumbline"]["processes"]
                  if each["name"] == "sleep"]
    with opened(recorded.path) as session:
        for words in ("sleep 0.0517", process["cgroup"], f"parent:{process['parentPid']}"):
            found = session.text("profile", "markers", "--search", words)
            assert re.search(r"Process start.* sleep 0.0517", found), found


def test_the_client_shows_a_live_sessions_labels(tmp_path):
    build("chain.c", tmp_path)
    (tmp_path / "s.yaml").write_text(
        "name: demo\ntargets: {command: [./chain, 0.4]}\nsampling: {off_cpu: false}\n"
        "labels:\n- {name: Outside, prefixes: [outer, middle]}\n"
        "- {name: Inside, prefixes: ['leaf (']}\noutput: ['{name}.json.gz', '{name}.folded']\n")
    isolated("$PLUMBLINE record -q -c s.yaml", tmp_path)
    with opened(tmp_path / "demo.json.gz") as client:
        node = client.json("thread", "samples-top-down", "--thread", "t-0")["regularCallTree"]
        breakdown = client.json("thread", "samples", "--thread", "t-0")["categoryBreakdown"]
    heaviest = []
    while "leaf" not in heaviest:
        node = max(node["children"], key=lambda child: child["totalSamples"])
        heaviest.append(node["name"])
    assert heaviest[0] == "Root (unaccounted / catch-all)"
    assert heaviest[-6:] == ["main", "Outside", "outer", "middle", "Inside", "leaf"]
    assert node["totalPercentage"] > 90
    assert breakdown["categories"][0]["name"] == "User"
    labels = json.loads(plumbline("report", "--json", tmp_path / "demo.json.gz").stdout)["labels"]
    assert labels[0]["label"] == "Inside"
    assert labels[0]["self_ms"] == pytest.approx(node["totalSamples"])
    assert ";Outside;outer;middle;Inside;leaf" in (tmp_path / "demo.folded").read_text()
