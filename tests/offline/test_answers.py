"""The trees, waits, markers and timeline of `plumbline report`, on profiles with known contents."""

import random
import re
import shutil
from collections import Counter
from itertools import groupby

import pytest

from support.made_up import MadeUp, frame, pseudo_frame
from support.reports import report
from support.tools import ROOT, plumbline

SLEEPING = pseudo_frame("[sleeping]", "Idle")
FOR_CPU = pseudo_frame("[waiting for CPU]", "Idle")
RELEASED = ROOT / "tests/compat/0.1.0"


@pytest.fixture
def save(tmp_path):
    return lambda made: made.save(tmp_path / "profile.json")


def libc(name):
    return frame(name, "libc.so.6")


def table(path, title, *arguments):
    """The lines of one table of the text, without its title and headings."""
    text = plumbline("report", path, *arguments).stdout
    return next(part for part in text.split("\n\n") if part.startswith(title)).splitlines()[2:]


@pytest.mark.parametrize("is_inverted", [False, True])
def test_the_tree_agrees_with_a_plain_count_of_paths(save, is_inverted):
    chance = random.Random(2)
    samples = [([frame(name, line=chance.randint(1, 3), file="a.c")
                 for name in chance.choices("abc", k=chance.randint(1, 7))], chance.randint(1, 4))
               for _ in range(1500)]
    totals, own = Counter(), Counter()
    for stack, weight in samples:
        names = [name for name, _ in groupby(each[0] for each in stack)]
        names = tuple(names[::-1] if is_inverted else names)
        totals.update({names[:n + 1]: weight for n in range(len(names))})
        own[names] += weight
    whole, path, found = own.total(), (), {}
    for row in report(save(MadeUp().thread(samples)), *["--invert"] * is_inverted)["tree"]:
        path = (*path[:row["depth"]], row["function"])
        found[path] = row["total_samples"]
        assert is_inverted or row["self_ms"] == own[path]
    assert found == {path: n for path, n in totals.items() if n >= whole / 100}
    assert 20 < len(found) < len(totals)


def test_the_text_skips_start_up_and_the_middle_of_a_librarys_chain(save):
    start = [libc("clone3"), libc("start_thread"), frame("std::rt::lang_start"), "work"]
    sorting = [frame(f"std::sort{n}") for n in range(5)]
    path = save(MadeUp().thread([([*start, "rank", *sorting], 60), ([*start, "emit"], 30),
                                 ([*start, "log"], 10)]))
    assert [line.split("app", 1)[1][6:] for line in table(path, "Call tree")] == [
        "work", "├ rank", "│ std::sort0", "│ … std::sort4", "├ emit", "└ log"]
    assert table(path, "Call tree", "-n", 2)[-1].endswith("└ emit")
    assert table(path, "Functions by total")[0].endswith(" work")
    assert [row["function"] for row in report(path)["tree"][:2]] == ["clone3", "start_thread"]


def test_a_very_deep_stack_is_cut_short(save):
    path = save(MadeUp().thread([(list("ab" * 20000), 1)]))
    assert len(report(path)["tree"]) == len(report(path, "--invert")["tree"]) == 256


@pytest.mark.parametrize("wanted, name", [
    ("Stats::add", "shop::Stats::add(int)"), ("Cart::total", "shop::Cart<std::pair<a, b>>::total"),
    ("Pool.get", "main.(*Pool).get"), ("Bill::sum", "<shop::Bill as shop::Priced>::sum")])
def test_a_function_is_found_as_a_person_would_name_it(save, wanted, name):
    path = save(MadeUp().thread([([name, f"{wanted}_all", f"My{wanted}"], 1)]))
    assert [row["function"] for row in report(path, "--function", wanted)["function"]] == [name]


def test_candidates_are_few_short_and_the_hottest(save):
    path = save(MadeUp().thread([([f"add{n}<{'é' * 900}>"], n) for n in range(1, 40)]))
    message = plumbline("report", path, "--function", "add", status=1).stderr
    assert re.findall(r"add(\d+)", message) == ["39", "38", "37", "36", "35"] and len(message) < 600


@pytest.mark.parametrize("below, call", [
    ([frame("lock", file="/usr/include/c++/12/mutex", line=9), frame("__gthread_mutex_lock")],
     "lock"),
    ([frame("<std::sync::Mutex>::lock"), frame("futex_wait", file="/rustc/1/futex.rs", line=1)],
     "<std::sync::Mutex>::lock"),
    ([frame("syscall.Read"), frame("runtime.futex")], "syscall.Read"),
    ([frame("park", file="/home/a/.cargo/registry/src/x/lib.rs", line=2)], "park")])
def test_a_waits_place_is_the_users_line(save, below, call):
    own = frame("core::pay", file="src/pay.cc", line=7)
    path = save(MadeUp().thread([("main", 5), (["main", own, *below, libc("x"), SLEEPING], 50)]))
    (row,) = report(path)["waits"]
    assert (row["function"], row["file"], row["line"], row["call"]) == (
        "core::pay", "src/pay.cc", 7, call)
    assert table(path, "Waits")[0].endswith(f"core::pay (pay.cc:7) > {call}")


def script(name, file, line=1):
    return frame(name, None, "Script", file, line)


def test_scripts_functions_of_one_name_stay_apart(save):
    outer, inner = (script("<module>", f"/srv/{name}/__init__.py") for name in ("shop", "bank"))
    path = save(MadeUp().thread([([outer], 30), ([outer, inner], 20)]))
    assert [(row["library"], row["self_ms"], row["total_ms"]) for row in report(path)["self"]] == [
        ("shop/__init__.py", 30, 50), ("bank/__init__.py", 20, 20)]


def test_an_interpreters_time_points_at_the_script_that_it_ran_for(save):
    start = [frame("Py_RunMain", "python3")]
    path = save(MadeUp().thread([
        ([*start, script("split", "a.py", 3), frame("fun_1e0340", "python3")], 90),
        ([*start, script("count", "a.py", 9)], 10)]))
    assert table(path, "Functions by self time")[0].endswith("fun_1e0340, under split")
    assert [(row["line"], row["self_ms"], row["total_ms"]) for row in report(path)["lines"]] == [
        (3, 0, 90), (9, 10, 10)]


def test_idle_threads_and_waits_for_a_cpu_crowd_nothing_out(save):
    made = MadeUp().thread([([f"f{n}", FOR_CPU], 9) for n in range(100)]
                           + [("main", 95), (["flush", libc("fsync"), SLEEPING], 5)], "busy")
    for n in range(30):
        made.thread([(["take", libc("sem_wait"), SLEEPING], 1000)], f"pool-{n}")
    for side in ("transfer", "audit"):
        made.thread([([frame(side, file="a.c", line=1), libc("lock"), SLEEPING], 990)], side)
    path = save(made)
    assert [line.split()[0] for line in table(path, "Waits")] == ["900.0", "5.0"]
    assert [(row["function"], row["threads"], row["wait_ms"]) for row in report(path)["idle"]] == [
        ("audit", 1, 990), ("transfer", 1, 990), ("take", 30, 30000)]
    assert sum(row["wait_ms"] for row in report(path)["waits"]) == 905 + 1980 + 30000


def test_the_marker_filter_keeps_exactly_the_samples_within_its_markers(save):
    chance = random.Random(3)
    made, expected, spans = MadeUp(), {}, []
    for thread in range(3):
        samples = [([f"f{n}", *[SLEEPING] * (n % 2)], chance.randint(1, 30)) for n in range(60)]
        instants = [stack[0] for stack, weight in samples for _ in range(weight)]
        starts = [chance.randrange(600) + 0.5 for _ in range(8 * thread)]
        own = [(start, start + 3 + len(spans) + n) for n, start in enumerate(starts)]
        made.thread(samples, markers=[("Job", 1, *span, None, None) for span in own])
        expected[thread] = instants, own
        spans += own
    path = save(made)

    def within(chosen):
        return Counter(name for instants, own in expected.values()
                       for time, name in enumerate(instants, 1)
                       if any(a <= time < b for a, b in own if (a, b) in chosen))
    for pattern, chosen in [("Job", spans), ("J*#1", spans[-1:]), ("Job#3", spans[-3:-2])]:
        result = report(path, "--marker", pattern)
        assert Counter({row["function"]: row["self_ms"] for row in result["self"]}) + Counter(
            {row["function"]: row["wait_ms"] for row in result["waits"]}) == within(chosen)
        assert result["markers"][0]["count"] >= len(chosen)
    assert [(row["start_ms"], row["rank"]) for row in report(path)["slowest"]] == [
        (start, rank) for rank, (start, _) in enumerate(reversed(spans), 1)]
    for pattern in ("Job#25", "Job#0", "Task"):
        assert "no marker" in plumbline("report", path, "--marker", pattern, status=1).stderr


def test_the_users_markers_come_first_and_can_be_picked_by_text():
    path = RELEASED / "profile.json.gz"
    rows = report(path)["slowest"]
    assert [(row["marker"], row["text"]) for row in rows[4:6]] == [
        ("Request", "/index"), ("Blocked", "sleeping")]
    assert rows[5]["duration_ms"] > rows[0]["duration_ms"]
    assert table(path, "Markers")[0].endswith("Request")
    assert report(path, "--marker", "Request=/ind*") == report(path, "--marker", "Request")
    plumbline("report", path, "--marker", "Request=/other", status=1)


def test_extract_takes_the_marker_and_inline_filters(tmp_path):
    (tmp_path / "store").mkdir()
    shutil.copy(RELEASED / "profile.jslb.gz", tmp_path / "store/20261225T132040.700Z-593ms.jslb.gz")

    def extracted(name, *filters):
        plumbline("extract", "--store", tmp_path / "store", "-o", tmp_path / name, *filters)
        return tmp_path / name
    filters = ["--marker", "Request#2", "--no-inlines"]
    whole, cut = extracted("whole.json"), report(extracted("cut.json", *filters))
    assert cut["total"] == report(whole, *filters)["total"]
    assert 0 < cut["summary"]["samples"] < report(whole)["summary"]["samples"] / 2


def test_the_timeline_follows_execs_and_reused_ids_and_finds_the_critical_path(save):
    made = MadeUp()
    made.processes = {
        1: (0, 0, 100), 2: (1, 1, 30), 3: (1, 2, 20), 4: (1, 31, 35), "4.1": (1, 35, 90),
        5: (4, 40, 85), "3.1": (1, 50, 60), 6: (3, 52, 58), 7: (1, 91, 99), 8: (1, 95, None)}
    for pid in made.processes:
        made.thread([("a", 120)], pid=pid)
    path = save(made)
    assert [(row["depth"], row["command_line"], row["start_ms"], row["end_ms"], row["critical_ms"])
            for row in report(path)["timeline"]] == [
        (0, "run 1", 0, 100, 4), (1, "run 2", 1, 30, 29), (1, "run 3", 2, 20, None),
        (1, "run 4.1", 31, 90, 14), (2, "run 5", 40, 85, 45), (1, "run 3.1", 50, 60, None),
        (2, "run 6", 52, 58, None), (1, "run 7", 91, 99, 8), (1, "run 8", 95, None, None)]
    assert [row["pid"] for row in report(path, "-n", 1)["timeline"]] == [1, 4, 5]
    assert report(path, "--merge-by-name")["timeline"] == []


def test_merging_by_name_adds_up_processes(save):
    made = MadeUp().thread([("a", 7)], process="ld", pid=9)
    for pid in (1, 2, 3):
        made.thread([("a", 5)], process="cc", pid=pid)
    rows = report(save(made), "--merge-by-name")["processes"]
    assert [(row["process"], row["cpu_ms"]) for row in rows] == [("cc", 15), ("ld", 7)]


def test_a_process_has_the_share_of_the_figure_that_ranks_it(save):
    made = MadeUp().thread([("a", 10)], pid=1).thread([("a", 30)], pid=2)
    made.threads[0]["samples"]["threadCPUDelta"][1] = 90e6
    assert [line.split()[:4] for line in table(save(made), "Processes")] == [
        ["90.0", "ms", "75.0%", "10"], ["30.0", "ms", "25.0%", "30"]]


@pytest.mark.parametrize("section", [
    "self", "total", "tree", "lines", "labels", "waits", "wakers", "markers", "slowest",
    "timeline"])
def test_a_section_without_data_says_so(save, section):
    path = save(MadeUp().thread([]))
    text = plumbline("report", path, "--show", section).stdout
    assert re.search(r"\n\n[A-Z][a-z ]+: \w.*\.\n$", text)
    assert re.search(f"no data: .*{section}", plumbline("report", path).stdout)


def test_a_report_says_when_and_where():
    path = RELEASED / "profile.json.gz"
    text = plumbline("report", path, env={"TZ": "UTC"}).stdout
    assert "Recorded at 2026-12-25 13:20:40 +0000 on fixture, under Linux x86_64." in text
    whole, late = report(path)["summary"], report(path, "--from", "250ms")["summary"]
    assert late["start_unix_ms"] - whole["start_unix_ms"] == pytest.approx(250, abs=0.01)


def test_annotate_shows_no_file_that_only_the_profile_vouches_for(save, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("password\n")
    path = save(MadeUp().thread([([frame("f", file=str(secret), line=1)], 3)]))
    result = report(path, "--annotate", "f")
    assert [(row["total_ms"], row["text"]) for row in result["source"]] == [(3, None)]
    assert "cannot open app" in result["summary"]["notes"]["source"]


@pytest.mark.parametrize("name", ["a.py", "a.php", "a.rb", "a.js", "A.java", "A.kt", "A.scala"])
def test_annotate_shows_the_source_of_each_language_that_has_no_binary(save, tmp_path, name):
    (tmp_path / name).write_text("the line\n")
    path = save(MadeUp().thread([([frame("f", file=str(tmp_path / name), line=1)], 3)]))
    assert [row["text"] for row in report(path, "--annotate", "f")["source"]] == ["the line"]


def test_a_long_listing_keeps_its_hottest_lines_and_their_text_stays_text(save, tmp_path):
    source = tmp_path / "a.go"
    source.write_bytes(b"".join(b"\tline %d \x1b[2J\xff\r\n" % n for n in range(1, 301)))
    path = save(MadeUp().thread([([frame("f", file=str(source), line=line)], weight)
                                 for line, weight in [(1, 1), (100, 9), (200, 5)]]))
    assert [row["line"] for row in report(path, "--annotate", "f", "-n", 2)["source"]] == [
        *range(97, 104), *range(197, 202)]
    assert table(path, "Source", "--annotate", "f")[0].endswith("    line 1 \\x1b[2J\ufffd")
