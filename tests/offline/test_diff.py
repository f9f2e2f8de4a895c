"""`plumbline report --diff`. tests/unit/test_diff.c measures its statistics."""

import json

import pytest

from support.made_up import MadeUp, frame, pseudo_frame
from support.reports import changed, diff
from support.tools import plumbline


def taking_turns(samples, interval_ms=1, turns=100):
    return MadeUp(interval_ms).thread(list(samples.items()) * turns)


@pytest.fixture
def compare(tmp_path):
    return lambda old, new, *arguments: diff(
        old.save(tmp_path / "old.json"), new.save(tmp_path / "new.json"), *arguments)


def test_rate_and_length_are_scaled_away(compare):
    result = compare(taking_turns({"a": 100, "b": 100, "c": 100}).recorded(),
                     taking_turns({"a": 110, "b": 100, "c": 100}, 0.1, turns=300).recorded())
    assert (result["summary"]["verdict"], result["summary"]["per_second"]) == ("same", True)
    assert changed(result["self"]) == {"a": "slower"}
    assert result["summary"]["scale"] == pytest.approx(0.3)
    assert result["self"][0] == pytest.approx({
        "old_samples": 10000, "new_samples": 33000, "old_ms": 10000, "new_ms": 3300,
        "measured_change_ms": -6700, "measured_change_share": -0.67,
        "scaled_new_ms": 11000, "change_ms": 1000, "change_share": 0.1,
        "noise_ms": pytest.approx(440, rel=0.05), "verdict": "slower", "function": "a"})


def test_a_slower_machine_changes_nothing_unless_times_are_absolute(compare):
    runs = taking_turns({"a": 100, "b": 200}), taking_turns({"a": 130, "b": 260})
    assert changed(compare(*runs)["self"]) == {}
    assert changed(compare(*runs, "--absolute")["self"]) == {"a": "slower", "b": "slower"}


def test_a_real_change_under_the_threshold_is_small(compare):
    runs = [taking_turns({"a": a, "b": 1000, "c": 1000}) for a in (1000, 1030)]
    assert compare(*runs)["self"][0]["verdict"] == "small"
    assert changed(compare(*runs, "--threshold", "2%")["self"]) == {"a": "slower"}


def test_one_caller_of_a_shared_helper_is_measured_against_the_others(compare):
    result = compare(*(taking_turns({"main;a;burn": a, "main;b;burn": 300, "main;c;burn": 300})
                       for a in (400, 440)))
    assert changed(result["self"] + result["total"]) == {"a": "slower"}
    assert result["total"][0]["change_share"] == pytest.approx(0.1)


@pytest.mark.parametrize("work, interrupts, found", [
    (1000, 1, {}), (1050, 4, {}), (2000, 2, {"work": "slower"})])
def test_interrupts_beside_one_hot_function_are_no_baseline_unless_they_kept_their_time(
        compare, work, interrupts, found):
    runs = [taking_turns({"work": hot} | {f"irq{i}": each for i in range(15)})
            for hot, each in [(1000, 2), (work, interrupts)]]
    assert changed(compare(*runs)["self"]) == found


def test_a_large_change_in_a_tiny_function_is_small(compare):
    runs = [taking_turns({"a": 500, "b": 500, "softirq": count}) for count in (1, 5)]
    assert compare(*runs)["self"][0]["verdict"] == "small"


@pytest.mark.parametrize("category, verdict", [("User", "slower"), ("Kernel", "small")])
def test_the_kernel_is_allowed_more_as_it_follows_the_machines_load(compare, category, verdict):
    runs = [MadeUp().thread([("a", 500), ("b", 500), ([frame("c", category=category)], count)] * 50)
            for count in (1, 21)]
    assert compare(*runs)["self"][0]["verdict"] == verdict


def test_a_share_that_wanders_within_a_run_is_not_trusted(compare):
    def run(*weights):
        return MadeUp().thread([sample for a in weights for sample in
                                [("a", a), ("b", 100), ("c", 100)] * 30])
    steady = run(50, 50, 50, 50)
    assert changed(compare(steady, run(50, 50, 76, 50))["self"]) == {}
    assert changed(compare(steady, run(56, 57, 56, 57))["self"]) == {"a": "slower"}


def test_a_function_with_a_phase_to_itself_is_allowed_the_machines_drift(compare):
    def phases(a):
        return MadeUp().thread([(name, weight) for name, weight in zip("abc", (a, 200, 200))
                                for _ in range(100)])
    assert changed(compare(phases(200), phases(230))["self"]) == {}
    assert changed(compare(phases(200), phases(400))["self"]) == {"a": "slower"}


def test_a_change_spread_thinly_over_callees_shows_in_their_caller(compare):
    def run(weight):
        return MadeUp().thread(([(f"main;render;f{i}", weight) for i in range(40)]
                                + [(f"main;other{i}", 200) for i in range(5)]) * 20)
    result = compare(run(5), run(6))
    assert (changed(result["self"]), changed(result["total"])) == ({}, {"render": "slower"})


def test_functions_are_matched_across_builds(compare):
    def run(program, clone, unnamed, build_id):
        made = MadeUp().thread([([each], 50) for each in (
            frame(clone, program), frame(unnamed, f"libz.so.{build_id}"),
            frame("fun_10", "libc.so.6"), frame("fun_20", "libc.so.6"))] * 100)
        made.lib_details = {f"libz.so.{build_id}": {"codeId": build_id},
                            "libc.so.6": {"codeId": "cc"}}
        return made
    result = compare(run("old", "scan.isra.0", "fun_1a", "11"),
                     run("new", "scan.part.1", "fun_2b", "12"))
    assert {row["function"]: row["change_ms"] for row in result["self"]} == {
        "scan": 0, "[unnamed code in libz.so]": 0, "fun_10 in libc.so.6": 0,
        "fun_20 in libc.so.6": 0}


def test_the_text_gives_the_verdict_first_and_marks_noise(tmp_path):
    old = taking_turns({"a": 100, "b": 100}).save(tmp_path / "old.json")
    new = taking_turns({"a": 100, "b": 101, "fresh": 9}).save(tmp_path / "new.json")
    text = plumbline("report", "--diff", old, new).stdout
    rows = text.partition("Changes in self time\n")[2].splitlines()[1:3]
    assert text.startswith("Verdict: same. CPU time +5.0%") and "1 slower, 0 faster" in text
    assert [row.split()[-2] for row in rows] == ["slower", "noise"]
    assert "No significant change" in plumbline("report", "--diff", old, old).stdout


def test_a_profile_without_cpu_samples_is_named(tmp_path):
    old = taking_turns({"a": 1}).save(tmp_path / "old.json")
    new = MadeUp().thread([]).save(tmp_path / "new.json")
    assert "new.json has no samples" in plumbline("report", "--diff", old, new, status=1).stderr


def stages(*weights, asleep=0, queued=0, turns=200):
    waits = [(["main", "flush", pseudo_frame(reason, "Idle")], weight)
             for reason, weight in [("[sleeping]", asleep), ("[waiting for CPU]", queued)]
             if weight]
    work = [(f"main;run;{name}", weight) for name, weight in zip("abcd", weights)]
    return MadeUp().thread((work + waits) * turns).recorded("./stages")


@pytest.mark.parametrize("old, new, verdict, functions", [
    ((2, 2, 2, 2), (2, 2, 2, 2), "same", {}),
    ((8,), (16,), "slower", {}),
    ((2, 2, 2, 2), (4, 4, 4, 2), "slower", dict.fromkeys("abc", "slower")),
    ((2, 2, 2, 2), (1, 1, 1, 2), "faster", dict.fromkeys("abc", "faster")),
    ((20, 20, 20, 20), (21, 21, 21, 21), "same", {})])
def test_the_whole_gets_one_verdict_and_code_that_kept_its_time_gets_none(
        compare, tmp_path, old, new, verdict, functions):
    result = compare(stages(*old), stages(*new))
    assert (result["summary"]["verdict"], changed(result["self"])) == (verdict, functions)
    assert result["summary"]["slower"] + result["summary"]["faster"] == len(functions)
    plumbline("report", "--diff", "--fail-if-slower", "old.json", "new.json", cwd=tmp_path,
              status=3 if verdict == "slower" else 0)


def test_the_text_shows_times_as_measured(tmp_path):
    old = stages(10, 10, 10).save(tmp_path / "old.json")
    new = stages(26, 13, 13).save(tmp_path / "new.json")
    row = plumbline("report", "--diff", old, new).stdout.partition("self time\n")[2].splitlines()[1]
    assert row.split()[:8] == ["2.00", "s", "5.20", "s", "+3.20", "s", "+160.0%", "+100.0%"]


def test_the_text_leaves_out_start_up_code(tmp_path):
    start = [frame("_start"), frame("__libc_start_main", "libc.so.6"), "main"]
    old, new = (MadeUp().thread([([*start, "work"], ms)]).save(tmp_path / f"{ms}.json")
                for ms in (2000, 3000))
    rows = plumbline("report", "--diff", old, new).stdout.partition("total time")[2].splitlines()
    assert [row.split()[-1] for row in rows[2:]] == ["main", "work"]
    assert "_start" in [row["function"] for row in diff(old, new)["total"]]


def test_elapsed_time_counts_unless_it_was_spent_waiting_for_a_cpu(compare):
    slept = compare(stages(8), stages(8, asleep=8))["summary"]
    assert (slept["verdict"], slept["elapsed_change_share"]) == ("slower", pytest.approx(1, 0.01))
    assert compare(stages(8), stages(8, queued=8))["summary"]["verdict"] == "same"
    assert compare(stages(8, queued=2), stages(8, asleep=8))["summary"]["verdict"] == "slower"
    assert compare(stages(8, asleep=8), stages(10))["summary"]["verdict"] == "faster"


def test_with_too_few_samples_it_is_unsure_and_the_number_that_it_asks_for_is_enough(compare):
    few = compare(stages(1, turns=100), stages(1, turns=105))["summary"]
    assert few["verdict"] == "unsure"
    for share, verdict in ((0.9, "unsure"), (1, "same")):
        run = stages(1, turns=int(share * few["samples_needed"]))
        assert compare(run, run)["summary"]["verdict"] == verdict


def test_a_weighted_sample_is_as_uncertain_as_the_one_sample_that_it_is(tmp_path):
    def save(name, counts, weighted):
        path = MadeUp().thread([(function, 50) for function, count in counts.items()
                                for _ in range(count)]).save(tmp_path / name)
        plumbline("convert", path, "-o", path)
        tree = json.loads(path.read_text())
        if weighted:
            del tree["threads"][0]["samples"]["count"]
        path.write_text(json.dumps(tree))
        return path
    runs = {"a": 20, "b": 20, "c": 20}, {"a": 28, "b": 20, "c": 20}
    real, weighted = (diff(save("old.json", runs[0], flag), save("new.json", runs[1], flag),
                           "--absolute") for flag in (False, True))
    assert (changed(real["self"]), changed(weighted["self"])) == ({"a": "slower"}, {})
    assert [weighted["self"][0][key] for key in ("new_samples", "new_ms")] == [28, 1400]
    assert weighted["summary"]["verdict"] == "unsure"


@pytest.mark.parametrize("measure, verdict, new_ms", [
    ("cpu", "same", 1600), ("waiting", "slower", 800), ("wall", "slower", 2400)])
def test_any_measure_can_be_compared(compare, measure, verdict, new_ms):
    result = compare(stages(8), stages(8, asleep=4), "--measure", measure)
    summary = result["summary"]
    assert (summary["verdict"], summary["new"]["measured_ms"]) == (verdict, new_ms)
    for table in ("self", "total"):
        assert ("flush" in changed(result[table])) == (verdict == "slower")
    assert summary["slower"] == (verdict == "slower")
