"""Reading pprof, folded stacks and other writers' CPU times, and choosing a measure."""

import gzip
import json
import re
import shutil

import pytest

from support.made_up import MadeUp, pseudo_frame
from support.profiles import Profile
from support.synthetic import write_synthetic
from support.tools import PROGRAMS, ROOT, need, plumbline, run
from support.viewer import serving

FOLDED = "app;main;parse 30\napp;main;é f(int, int) 10\napp;main;[sleeping] 5\n{main};run 2\n"


def report(path, *arguments):
    return json.loads(plumbline("report", "--json", path, *arguments).stdout)


def times(rows, key):
    return {row["function"]: row[key] for row in rows if row[key]}


def folded(path, *arguments):
    plumbline("convert", path, "-o", path.with_name("out.folded"), *arguments)
    return sorted(path.with_name("out.folded").read_text().splitlines())


@pytest.mark.parametrize("kind", ["pb.gz", "folded"])
def test_an_export_reads_back_with_the_same_stacks(kind, tmp_path):
    whole, export = tmp_path / "whole.json", tmp_path / f"export.{kind}"
    write_synthetic(whole, export)
    assert folded(export) == folded(whole)
    assert folded(export, "-p", "cc1", "--no-off-cpu") == folded(whole, "-p", "cc1", "--no-off-cpu")
    plumbline("convert", export, "-o", tmp_path / "again.jslb")
    assert folded(tmp_path / "again.jslb") == folded(whole)
    assert "does not say when" in plumbline("report", export, "--to", "1ms", status=1).stderr


def test_gos_own_profiles_give_the_times_that_its_pprof_does(tmp_path):
    need("go")
    run("go", "build", "-o", "own", PROGRAMS / "own_pprof.go", cwd=tmp_path)
    run(tmp_path / "own", cwd=tmp_path)
    top = run("go", "tool", "pprof", "-top", "-unit=ms", "-nodefraction=0", "cpu.pprof",
              cwd=tmp_path)
    rows = re.findall(r"^ *(\d+)(?:ms)? +\S+% +\S+% +(\d+)ms +\S+% +(\S+)", top.stdout, re.M)
    ours = report(tmp_path / "cpu.pprof")
    assert "main.spin" in times(ours["total"], "total_ms")
    assert times(ours["self"], "self_ms") == {name: int(ms) for ms, _, name in rows if int(ms)}
    assert times(ours["total"], "total_ms") == {name: int(ms) for _, ms, name in rows}
    for measure, kind in (("allocated", "alloc_space"), ("retained", "inuse_space")):
        top = run("go", "tool", "pprof", "-top", "-unit=B", f"-sample_index={kind}", "heap.pprof",
                  cwd=tmp_path)
        total = int(re.search(r"of (\d+)B? total", top.stdout)[1])
        ours = report(tmp_path / "heap.pprof", "--measure", measure)
        assert ours["summary"]["measured_bytes"] == total > 0


def test_a_cut_pprof_is_refused(tmp_path):
    write_synthetic(tmp_path / "whole.pb.gz")
    (tmp_path / "cut").write_bytes(gzip.decompress((tmp_path / "whole.pb.gz").read_bytes())[:-2])
    assert "truncated or corrupt" in plumbline("report", tmp_path / "cut", status=1).stderr


@pytest.mark.parametrize("text", [
    FOLDED, FOLDED.replace("\n", "\r\n"), FOLDED.replace("\n", "\r"), "\ufeff" + FOLDED.strip(),
    "\n# by hand\n" + FOLDED.replace("\n", "  \n\n"), FOLDED.replace(" 30", "\t30"),
    "".join(reversed(FOLDED.splitlines(True)))], ids=range(7))
def test_folded_stacks_read_alike_however_they_were_saved(text, tmp_path):
    (tmp_path / "in").write_bytes(text.encode())
    assert folded(tmp_path / "in") == sorted(FOLDED.splitlines())


@pytest.mark.parametrize("line", ["app;main", "app;main 1.5", "app;main -3", "app;main 1,000"])
def test_a_folded_line_without_a_whole_weight_is_named(line, tmp_path):
    (tmp_path / "in").write_text(FOLDED + line)
    assert "line 5: it does not end" in plumbline("report", tmp_path / "in", status=1).stderr


@pytest.mark.parametrize("measure, leaves, ms", [
    ("cpu", {"work"}, 30), ("waiting", {"[sleeping]"}, 12), ("wall", {"work", "[sleeping]"}, 42)])
def test_the_measure_picks_what_every_output_counts(measure, leaves, ms, tmp_path):
    need("go")
    path = MadeUp().thread([("main;work", 30), (["main", pseudo_frame("[sleeping]", "Idle")], 12)]
                           ).save(tmp_path / "in.json")
    lines = folded(path, "--measure", measure, "-o", tmp_path / "out.pb.gz")
    assert {line.split(";")[-1].split()[0] for line in lines} == leaves
    assert times(report(path, "--measure", measure)["total"], "total_ms")["main"] == ms
    assert f"of {ms}ms total" in run("go", "tool", "pprof", "-top", tmp_path / "out.pb.gz").stdout


def test_waiting_that_was_not_recorded_is_no_measure(tmp_path):
    made = MadeUp().thread([("main", 1)])
    made.facts.append(("Settings", "sampling.off_cpu", "string", "false"))
    path = made.save(tmp_path / "in.json")
    assert "--off-cpu" in plumbline("report", path, "--measure", "wall", status=1).stderr
    assert "one of cpu, or" in plumbline("report", path, "--measure", "x", status=2).stderr


def test_another_writers_samples_are_cpu_time_only_as_far_as_the_thread_ran(tmp_path):
    path = MadeUp().thread([("main;work", 1)] * 10 + [("main;poll", 1), ("main;poll", 225)]
                           ).save(tmp_path / "in.json")
    tree = json.loads(path.read_text())
    tree["threads"][0]["samples"]["threadCPUDelta"] = [0, *[0.9e6, 1.1e6] * 5, 0.1e6, 0.9e6]
    path.write_text(json.dumps(tree))
    result = report(path)
    assert times(result["self"], "self_ms") == {"work": 10, "poll": 1}
    assert result["summary"]["wait_ms"] == 225


def test_a_small_file_that_unpacks_to_gigabytes_is_refused_early(tmp_path):
    member = gzip.compress(b"0," * (1 << 22))
    (tmp_path / "in").write_bytes(gzip.compress(b'{"x":[') + member * 400)
    assert "times its size" in plumbline("report", tmp_path / "in", status=1).stderr


def test_names_cannot_break_or_reorder_a_line_and_shares_are_short(tmp_path):
    path = MadeUp().thread([("a\u202eb\u2028c\u009bé", 1), ("d", 2)]).save(tmp_path / "in.json")
    assert r"a\u202eb\u2028c\x9bé" in plumbline("report", path).stdout
    assert report(path)["self"][1]["self_share"] == 0.33333333


def test_check_prints_text_as_text(tmp_path):
    (tmp_path / "s.yaml").write_text("name: café\n")
    assert "café" in plumbline("check", "-c", tmp_path / "s.yaml").stdout


def test_open_gives_the_viewer_a_format_that_it_reads(tmp_path):
    (tmp_path / "in").write_text(FOLDED)
    with serving(tmp_path / "in") as server:
        served = json.loads(server.request("GET", f"{server.base.path}/profile.json").body)
    assert "parse" in served["shared"]["stringArray"]


def test_an_extract_has_a_measure_but_not_the_daemons_cost_and_gives_advice_once(tmp_path):
    store = shutil.copytree(ROOT / "tests/compat/0.1.0/store", tmp_path / "store")
    for number, window in enumerate(sorted(store.iterdir())):
        plumbline("convert", window, "-o", tmp_path / "w.json")
        tree = json.loads((tmp_path / "w.json").read_text())
        tree["meta"]["extra"].append({"label": "Advice", "entries": [
            {"label": f"{number}. x", "format": "string", "value": "Use a flag."},
            {"label": f"9. y (pids {10 + number})", "format": "string", "value": "Or this."}]})
        (tmp_path / "w.json").write_text(json.dumps(tree))
        plumbline("convert", tmp_path / "w.json", "-o", window)
    assert "The profiler used" in plumbline("report", window).stdout
    plumbline("extract", "--store", store, "--measure", "cpu", "-o", tmp_path / "all.json",
              "-o", tmp_path / "cpu.folded")
    text = plumbline("report", tmp_path / "all.json").stdout
    assert text.count("Use a flag.") == 1 and "The profiler used" not in text
    assert Profile(tmp_path / "all.json").facts("Advice")["9. y (pids 10 11 12)"] == "Or this."
    assert sorted((tmp_path / "cpu.folded").read_text().splitlines()) == folded(
        tmp_path / "all.json", "--no-off-cpu")
