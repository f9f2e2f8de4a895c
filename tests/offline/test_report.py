"""`plumbline report` on one profile."""

import fcntl
import os
import pty
import random
import re
import struct
import subprocess
import termios
import unicodedata
from collections import Counter

import pytest

from support.client import opened
from support.made_up import MadeUp, frame, pseudo_frame
from support.reports import report
from support.tools import BUILD, PLUMBLINE, plumbline, run

SLEEPING = pseudo_frame("[sleeping]", "Idle")
HOSTILE = ["</script><b>", "a;b\nc", "\x1b[2J\x1b]0;x\x07", "\x9b31m", '"\\%s%n']


def column(rows, key, value):
    return {row[key]: row[value] for row in rows}


def cells_wide(line):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in line)


@pytest.fixture
def save(tmp_path):
    return lambda made: made.save(tmp_path / "profile.json")


def test_times_agree_with_a_plain_count_over_random_recursive_stacks(save):
    chance = random.Random(1)
    samples = [(chance.choices("abcdefg", k=chance.randint(1, 12)), chance.randint(1, 4))
               for _ in range(2000)]
    path = save(MadeUp(interval_ms=2).thread(samples))
    own, total, callers, callees = Counter(), Counter(), Counter(), Counter()
    for stack, weight in samples:
        calls = set(zip(stack, stack[1:]))
        own[stack[-1]] += weight
        total.update(dict.fromkeys(stack, weight))
        callers.update({caller: weight for caller, callee in calls if callee == "c"})
        callees.update({callee: weight for caller, callee in calls if caller == "c"})
    whole, one = report(path), report(path, "--function", "c")
    assert [(row["function"], row["self_samples"]) for row in whole["self"]] == own.most_common()
    assert column(whole["total"], "function", "total_ms") == {f: 2 * n for f, n in total.items()}
    assert column(one["callers"], "function", "total_samples") == callers
    assert column(one["callees"], "function", "total_samples") == callees
    assert whole["summary"]["samples"] == own.total()


def test_json_has_the_documented_keys(save):
    waiting = ["main", SLEEPING]
    made = MadeUp().thread(
        [([pseudo_frame("[incomplete stack: x]"), pseudo_frame("L", "Label"),
           frame("fun_10", file="a.c", line=3)], 1), (waiting, 1)],
        markers=[("Wakeup", 0, 1, 0, waiting, "w")])
    made.thread([(waiting, 100)], pid=2, markers=[("Blocked", 1, 0, 1, None, None)])
    made.processes = {1: (0, None, None), 2: (1, None, None)}
    result = report(save(made))
    cost = "self_samples total_samples self_ms self_share total_ms total_share"
    assert result.pop("schema_version") == 1
    assert result.pop("memory") == result.pop("memory_sites") == []
    assert {name: " ".join(rows if name == "summary" else rows[0])
            for name, rows in result.items()} == {
        "summary": "title start_unix_ms host system "
                   "duration_ms interval_ms samples cpu_ms measure measured_ms measures wait_ms "
                   "complete_share "
                   "complete_wait_share lost_samples lost_ms unsampled_ms oversampled_ms "
                   "lost_events unrecorded_ms waits_without_markers "
                   "samples_with_dropped_attributes advice notes",
        "processes": "cpu_ms cpu_share samples share wait_ms threads pid command_line process",
        "threads": "cpu_ms cpu_share samples share wait_ms pid tid process thread",
        "self": f"{cost} library function",
        "total": f"{cost} library function",
        "tree": "total_samples total_ms total_share self_ms depth library function",
        "lines": f"{cost} function file line",
        "labels": f"{cost} wait_ms label",
        "waits": "wait_ms share reason thread function call file line",
        "idle": "wait_ms threads reason thread function call file line",
        "wakers": "blocked_ms wakeups thread function call file line waker waker_function",
        "markers": "total_ms count intervals median_ms p99_ms max_ms marker",
        "slowest": "duration_ms start_ms pid tid process thread marker rank text",
        "timeline": "start_ms end_ms duration_ms cpu_ms critical_ms pid parent_pid depth process "
                    "command_line",
        "breaks": "cpu_samples wait_samples cpu_share wait_share reason library function",
        "unnamed": "self_share total_share build_id library"}


def test_processes_and_threads_are_ranked_by_cpu_not_by_waiting(save):
    made = (MadeUp().thread([("a", 10), (["a", SLEEPING], 900)], "idler", "db", 1)
            .thread([("a", 20)], "writer", "db", 1).thread([("a", 25)], "cc", "cc", 2))
    result = report(save(made))
    assert [(row["process"], row["cpu_ms"], row["wait_ms"], row["threads"])
            for row in result["processes"]] == [("db", 30, 900, 2), ("cc", 25, 0, 1)]
    assert [row["thread"] for row in result["threads"]] == ["cc", "writer", "idler"]
    assert [row["function"] for row in result["self"]] == ["a"]


def test_a_functions_lines_include_the_calls_that_it_makes(save):
    def at(name, line):
        return frame(name, file="src/a.c", line=line)
    path = save(MadeUp().thread([([at("main", 5), at("work", 20)], 7), ([at("main", 6)], 2)]))
    assert column(report(path)["lines"], "line", "self_samples") == {20: 7, 6: 2}
    lines = report(path, "--function", "main")["lines"]
    assert column(lines, "line", "total_samples") == {5: 7, 6: 2}
    assert "src/a.c:20" in plumbline("report", path).stdout


def test_time_goes_to_the_innermost_label_and_labels_hide_no_caller(save):
    parse, commit = pseudo_frame("Parse", "Label"), pseudo_frame("Commit", "Label")
    path = save(MadeUp().thread([([parse, "p"], 5), ([parse, "p", commit, "c", parse, "q"], 2),
                                 ([parse, "p", commit, "c"], 3), ([commit, "c", SLEEPING], 40)]))
    assert [(row["label"], row["self_ms"], row["total_ms"], row["wait_ms"])
            for row in report(path)["labels"]] == [("Parse", 7, 10, 0), ("Commit", 3, 5, 40)]
    assert column(report(path, "--function", "c")["callers"], "function", "total_ms") == {"p": 5}


def test_a_wait_is_named_by_the_programs_own_function_and_has_its_waker(save):
    def libc(name):
        return frame(name, "libc.so.6")
    kernel = [frame(name, "[kernel.kallsyms]", "Kernel") for name in ("futex_wait", "schedule")]
    taking = ["main", "take_job", libc("pthread_cond_wait"), libc("__futex_wait"), *kernel]
    giving = ["main", "give_job", libc("pthread_cond_signal")]
    made = MadeUp().thread([([*taking, SLEEPING], 500)], "worker", markers=[
        ("Blocked", 1, 0, 30, taking, None), ("Wakeup", 0, 30, 0, giving, "boss"),
        ("Blocked", 1, 40, 50, taking, None), ("Wakeup", 0, 50, 0, giving, "boss"),
        ("Blocked", 1, 60, 90, taking, None)])
    result = report(save(made.thread([([*kernel, SLEEPING], 100)], "kworker")))
    assert [(row["thread"], row["function"], row["call"], row["reason"], row["wait_ms"])
            for row in result["waits"]] == [
        ("worker", "take_job", "pthread_cond_wait", "sleeping", 500),
        ("kworker", None, "futex_wait", "sleeping", 100)]
    assert result["wakers"] == [{
        "blocked_ms": 40, "wakeups": 2, "thread": "worker", "function": "take_job",
        "call": "pthread_cond_wait", "file": None, "line": None, "waker": "boss",
        "waker_function": "give_job"}]


def test_marker_durations_pair_halves_and_invent_no_time(save):
    markers = [("request", 1, 0, ms, None, None) for ms in range(1, 101)] + [
        ("nested", phase, time, time, None, None)
        for phase, time in [(3, 1), (2, 2), (2, 3), (3, 4), (3, 9), (2, 10)]]
    made = MadeUp().thread([("a", 200)], markers=markers)
    made.thread([], markers=[("nested", 3, 0, 50, None, None), ("tick", 0, 1, 0, None, None)])
    assert [tuple(row.values()) for row in report(save(made))["markers"]] == [
        (5050, 100, 100, 50, 99, 100, "request"), (8, 5, 2, 1, 7, 7, "nested"),
        (0, 1, 0, None, None, None, "tick")]


def test_quality_tells_losses_breaks_missing_symbols_and_advice(save):
    broken, label = pseudo_frame("[incomplete stack: no rule]"), pseudo_frame("L", "Label")
    made = MadeUp().thread([
        ("main;fun_time", 60), ([label, broken, label, frame("idct", "libjpeg.so"), "inner"], 10),
        (["main", frame("fun_1a2b", "libz.so")], 30), ([broken, SLEEPING], 50)])
    made.lib_details["libz.so"] = {"codeId": "abcd"}
    made.facts = [("Quality", "Lost samples", "integer", 12),
                  ("Advice", "node", "string", "Run node with a flag.")]
    result, text = report(save(made)), plumbline("report", save(made)).stdout
    assert (result["summary"]["complete_share"], result["summary"]["lost_samples"]) == (0.9, 12)
    assert [tuple(row.values()) for row in result["breaks"]] == [
        (10, 0, 0.1, 0, "no rule", "libjpeg.so", "idct"), (0, 50, 0, 1, "no rule", None, None)]
    assert [tuple(row.values()) for row in result["unnamed"]] == [(0.3, 0.3, "abcd", "libz.so")]
    for words in ["90.0% on a CPU", "Lost: 12 samples", "libz.so, install", "with a flag."]:
        assert words in text


def test_hostile_names_stay_text(save):
    made = MadeUp()
    for pid, name in enumerate(HOSTILE):
        made.thread([([frame(name, name, file=name, line=1)], 1), ([name, SLEEPING], 1)], name,
                    name, pid, markers=[(name, 0, 0, 0, None, None)])
    text = plumbline("report", save(made)).stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert r"a;b\x0ac" in text and r"\x1b[2J" in text and '"\\%s%n' in text
    assert sorted(row["function"] for row in report(save(made))["self"]) == sorted(HOSTILE)


@pytest.mark.parametrize("width", [72, 80, 81, 133])
def test_lines_fit_the_width_with_wide_characters_too(save, width):
    names = ["函数" * 90 + "end", "x" * 300 + "end", "e\u0301" * 200 + "end"]
    made = MadeUp()
    for name in names:
        made.thread([([frame(name, name, file=name, line=1)], 1), ([name, SLEEPING], 1)], name)
    lines = plumbline("report", save(made), "--width", width).stdout.splitlines()
    assert max(map(cells_wide, lines)) == width
    first = lines.index("Functions by self time") + 2
    assert all(re.search("….*end$", line) for line in lines[first:first + len(names)])


def test_the_width_is_the_terminals_and_a_pipe_gets_whole_names(save):
    path = save(MadeUp().thread([("x" * 300, 1)]))
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 90, 0, 0))
    subprocess.run([PLUMBLINE, "report", "--show", "self", path], stdout=theirs, check=True)
    os.close(theirs)
    with open(ours, "rb") as terminal:
        lines = [terminal.readline().decode().rstrip() for _ in range(6)]
    assert len(lines[-1]) == 90
    assert "x" * 300 in plumbline("report", path).stdout


def test_show_and_limit_choose_sections_and_rows(save):
    path = save(MadeUp().thread([(f"f{i}", i) for i in range(1, 31)]))
    result = report(path, "--show", "self, threads", "-n", "2")
    assert list(result) == ["schema_version", "summary", "threads", "self"]
    assert [row["function"] for row in result["self"]] == ["f30", "f29"]
    assert len(report(path)["self"]) == 30
    assert "Functions by self time (10 of 30)" in plumbline("report", path).stdout


def test_filters_pick_processes_threads_and_times(save):
    made = (MadeUp().thread([("early", 1000), ("late", 1000)], "io", "db", 1)
            .thread([("sort", 5)], "worker", "db", 1).thread([("lex", 7)], "cc", "cc", 2))
    for filters, functions in [(["-p", "2"], {"lex"}), (["--from", "1.5"], {"late"}),
                               (["-p", "d*", "--thread", "worker"], {"sort"})]:
        assert {row["function"] for row in report(save(made), *filters)["self"]} == functions
    assert "no thread" in plumbline("report", save(made), "-p", "9", status=1).stderr


def test_a_function_is_found_by_any_part_that_fits_only_it(save):
    path = save(MadeUp().thread([("parse;parse_all(int);ns::emit(char)", 1)]))
    for part, name in [("parse", "parse"), ("emit", "ns::emit(char)")]:
        assert [row["function"] for row in report(path, "--function", part)["function"]] == [name]
    assert "'parse_all(int)'" in plumbline("report", path, "--function", "pars", status=1).stderr
    assert "no function" in plumbline("report", path, "--function", "zip", status=1).stderr


def test_a_profile_without_samples_has_an_empty_report(save):
    path = save(MadeUp().thread([]))
    assert plumbline("report", path).stdout.startswith("0 samples")
    assert report(path)["summary"]["complete_share"] is None


@pytest.mark.parametrize("arguments, words", [
    ([], "one profile"), (["a", "b"], "--diff"), (["--diff", "a"], "two with"),
    (["a", "--show", "selfie"], "no section 'selfie'"), (["a", "-n", "-1"], "--limit"),
    (["a", "--absolute"], "need --diff"), (["a", "-o", "a.txt"], ".html"),
    (["--diff", "a", "b", "--function", "f"], "choose one")])
def test_a_mistake_in_the_command_line_is_named(arguments, words):
    assert words in plumbline("report", *arguments, status=2).stderr


@pytest.mark.parametrize("style", [[], ["--json"]])
def test_a_full_disk_is_a_failure(save, style):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PLUMBLINE, "report", *style, save(MadeUp().thread([("a", 1)]))],
                              stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_profiler_cli_gives_the_same_self_and_total_samples(tmp_path):
    path = tmp_path / "profile.jslb.gz"
    run(BUILD / "tests/tools/write_synthetic", 3, 20000, "plain", path)
    with opened(path) as client:
        # The last thread is a CPU's track, which a report leaves out.
        client.run("thread", "select", ",".join(f"t-{i}" for i in range(7)))
        theirs = client.json("thread", "functions", "--limit", 1000)["functions"]
    assert len(theirs) > 100
    assert {row["function"]: (row["self_samples"], row["total_samples"])
            for row in report(path)["total"]} == {
        row["name"]: (row["selfSamples"], row["totalSamples"]) for row in theirs}
