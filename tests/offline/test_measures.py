"""Measures in bytes or counts, in every command and format."""

import json

import pytest

from support.made_up import MadeUp, intern, table
from support.profiles import Profile
from support.reports import diff, report
from support.synthetic import write_synthetic
from support.tools import plumbline

TOTAL_BYTES = sum(range(1, 10)) * 3 * 10**9


@pytest.fixture
def saved(tmp_path):
    """A profile with the measure `allocated`, which opens on CPU time."""
    write_synthetic(tmp_path / "chosen.json", samples=80, with_bytes=True)
    plumbline("convert", tmp_path / "chosen.json", "--measure", "cpu", "-o", tmp_path / "p.json")
    return tmp_path / "p.json"


def test_a_report_counts_bytes_under_keys_that_say_so(saved):
    assert "Also recorded, for --measure: allocated (125.7 GiB)" in plumbline("report",
                                                                              saved).stdout
    answer = report(saved, "--measure", "allocated")
    assert answer["summary"]["measured_bytes"] == TOTAL_BYTES
    assert answer["summary"]["samples"] == 18
    assert sum(row["self_bytes"] for row in answer["self"]) == TOTAL_BYTES
    assert answer["threads"][0]["measured_bytes"] == TOTAL_BYTES
    for section in ("self", "total", "tree", "lines"):
        assert not [key for key in answer[section][0] if key.endswith(("_ms", "_samples"))]
    assert "measured_bytes" not in report(saved)["threads"][0]


@pytest.mark.parametrize("kind", ["json", "jslb.gz", "pb.gz"])
def test_a_file_keeps_the_measure_and_the_times(saved, kind):
    copy = saved.with_name(f"copy.{kind}")
    plumbline("convert", saved, "--measure", "allocated", "-o", copy)
    assert report(copy)["self"] == report(saved, "--measure", "allocated")["self"]
    assert report(copy, "--measure", "cpu")["self"] == report(saved)["self"]


def test_folded_stacks_and_the_clients_samples_hold_the_chosen_measure(saved):
    folded, chosen = saved.with_name("p.folded"), saved.with_name("chosen.json")
    plumbline("convert", saved, "--measure", "allocated", "-o", folded)
    assert sum(int(line.split()[-1]) for line in folded.read_text().splitlines()) == TOTAL_BYTES
    tables = [thread["samples"] for thread in Profile(chosen).threads()]
    assert {table["weightType"] for table in tables} == {"bytes"}
    assert sum(sum(table["weight"] or []) for table in tables) == TOTAL_BYTES


def test_a_diff_compares_bytes(saved):
    part = saved.with_name("part.json")
    plumbline("convert", saved, "--where", "kind=odd", "-o", part)
    answer = diff(part, saved, "--measure", "allocated")
    assert answer["summary"]["old"]["measured_bytes"] == sum(range(1, 10, 2)) * 3 * 10**9
    assert answer["summary"]["new"]["measured_bytes"] == TOTAL_BYTES
    assert sum(row["measured_change_bytes"] for row in answer["self"]) == 60 * 10**9
    refusal = plumbline("report", "--diff", saved, saved.with_name("chosen.json"), status=1)
    assert "choose one with --measure" in refusal.stderr


def test_a_measure_that_was_not_recorded_is_refused_with_those_that_were(saved):
    refusal = plumbline("report", saved, "--measure", "cycles", status=2)
    assert "cpu, waiting, wall, allocated" in refusal.stderr


def with_events(path, samples, facts=()):
    """`samples` are (function, event, count)."""
    made = MadeUp().thread([(f"main;{function}", 1) for function, _, _ in samples])
    made.processes = {1: (0, None, None)}
    made.facts = [("Quality", label, "integer", value) for label, value in facts]
    names = list(dict.fromkeys(event for _, event, _ in samples))
    series = table([(intern(made.strings, name), intern(made.strings, "count")) for name in names],
                   "name", "unit")
    made.threads[0]["otherSamples"] = table(
        [(made.add_stack(f"main;{function}"), 1, count, 2 + names.index(event))
         for function, event, count in samples], "stack", "time", "weight", "series")
    whole = json.loads(made.save(path).read_text())
    whole["plumbline"]["series"] = series
    path.write_text(json.dumps(whole))
    return path


def test_instructions_per_cycle_need_enough_samples(tmp_path):
    samples = [("chase", "cycles", 1000), ("chase", "instructions", 250),
               ("add", "cycles", 100), ("add", "instructions", 300)] * 20
    path = with_events(tmp_path / "p.json",
                       samples + [("rare", "cycles", 10), ("rare", "instructions", 90)])
    assert [(row["function"], row["cycles"], row["ipc"]) for row in report(path)["ipc"]] == [
        ("chase", 20000, 0.25), ("add", 2000, 3), ("rare", 10, None)]
    assert "In all, 0.50 instructions per cycle" in plumbline("report", path).stdout


def test_the_summary_tells_what_a_counter_missed(tmp_path):
    facts = {"counted on the machine": 1000, "seen on the machine": 900, "lost": 7,
             "times throttled": 3, "time enabled": 200, "time counted": 50}
    text = plumbline("report", with_events(
        tmp_path / "p.json", [("work", "cycles", 5)],
        [(f"cycles: {label}", value) for label, value in facts.items()])).stdout
    for words in ("the samples of 7 cycles", "10.0% of the machine's cycles",
                  "throttled cycles 3 times", "for 25.0% of the time"):
        assert words in text
