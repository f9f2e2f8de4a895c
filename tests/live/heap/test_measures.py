"""The heap's measures in ranges, formats, the report and the daemon."""

import re
import subprocess
from collections import Counter

import pytest

from support.client import opened
from support.daemon import child_of, eventually, own_server
from support.heaps import MIB, by_site
from support.profiles import record
from support.pyroscope import StandIn
from support.reports import report
from support.tools import PROGRAMS, need, plumbline, run

HELD = 64 * MIB


@pytest.fixture(scope="module")
def path(tmp_path_factory, steps):
    """It holds 64 MiB and leaks as much, and a while later frees what it held."""
    script = f"exec {steps} < <(sleep 0.3; echo hold leak; sleep 1; echo drop; sleep 0.1)"
    return record(tmp_path_factory.mktemp("heap"), "--heap", "--heap-interval", "64KiB", "--",
                  "bash", "-c", script).path


def test_retained_is_what_was_not_freed_by_the_end_of_the_range(path):
    assert by_site(path, "allocated") == {"hold": HELD, "leak": HELD}
    assert by_site(path, "retained") == {"leak": HELD}
    rows = report(path)["timeline"]
    before_drop = next(row["end_ms"] for row in rows if row["command_line"] == "sleep 1") - 50
    assert by_site(path, "retained", "--to", f"{before_drop:.0f}ms") == {"hold": HELD, "leak": HELD}
    assert not by_site(path, "retained", "--from", f"{before_drop:.0f}ms")


@pytest.mark.parametrize("extension", ["json", "jslb.gz", "pb.gz", "otlp"])
def test_a_converted_file_has_the_same(path, extension):
    copy = path.with_name(f"copy.{extension}")
    plumbline("convert", path, "-o", copy)
    for measure in ["allocated", "retained", "allocations", "retained-blocks"]:
        assert by_site(copy, measure) == by_site(path, measure) != {}
    assert "heap-block" not in report(copy)["summary"]["measures"]


def test_pprof_has_the_usual_sample_types(path):
    need("go")
    plumbline("convert", path, "-o", path.with_name("p.pb.gz"))
    for kind, site, amount in [("alloc_space", "hold", "64MB"), ("inuse_space", "leak", "64MB"),
                               ("alloc_objects", "hold", "1024"),
                               ("inuse_objects", "leak", "1024")]:
        text = run("go", "tool", "pprof", "-top", "-cum", f"-sample_index={kind}",
                   path.with_name("p.pb.gz")).stdout
        assert re.search(rf" {amount} +[\d.]+% +{site}\b", text), text
        assert (" hold" in text) == kind.startswith("alloc")
    assert "heap-block" not in run("go", "tool", "pprof", "-raw", path.with_name("p.pb.gz")).stdout


def test_the_client_has_its_allocation_views(path):
    with opened(path) as client:
        thread = re.search(r"(t-\d+): steps", client.text("profile", "info", "--all"))[1]

        def totals(strategy):
            rows = client.json("thread", "samples", "--thread", thread, "--strategy", strategy)
            return {row["name"].removeprefix("steps!"): abs(row["totalSamples"])
                    for row in rows["topFunctionsByTotal"]
                    if row["name"] in ("steps!hold", "steps!leak")}

        assert totals("native-allocations") == {"hold": HELD, "leak": HELD}
        assert totals("native-retained-allocations") == {"leak": HELD}
        assert totals("native-deallocations-memory") == {"hold": HELD}


def test_the_report_says_what_grew_and_who_allocated_it(path):
    result = report(path, "--show", "memory")
    process, site = result["memory"][0], result["memory_sites"][0]
    assert list(process) == ["start_bytes", "peak_bytes", "end_bytes", "growth_bytes",
                             "allocated_bytes", "retained_bytes", "pid", "process", "killed"]
    assert process["process"] == "steps" and process["killed"] is None
    assert process["peak_bytes"] == pytest.approx(HELD, rel=0.25)
    assert process["retained_bytes"] == pytest.approx(HELD, rel=0.01)
    source = (PROGRAMS / "heap/steps.c").read_text().splitlines()
    assert (site["function"], site["caller"], site["retained_bytes"]) == ("leak", "main", HELD)
    assert "memset(malloc" in source[site["line"] - 1]


def test_without_the_heap_page_faults_say_where_and_a_signal_is_shown(tmp_path, steps):
    script = f"(echo leak; sleep 0.3; kill -SEGV $(pidof steps)) | {steps}; true"
    result = report(record(tmp_path, "-e", "page-faults", "--", "sh", "-c", script).path)
    assert (result["memory"][0]["process"], result["memory"][0]["killed"]) == (
        "steps", "killed by signal 11")
    site = result["memory_sites"][0]
    assert site["function"] == "leak" and site["retained_bytes"] is None and site["page_faults"]


def drive(server, steps):
    process = server.spawn(steps, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def step(word):
        print(word, file=process.stdin, flush=True)
        assert process.stdout.readline()
    step("begin")
    return process, step


def stored(server, measure):
    result = report(f"--store={server.store}", "--measure", measure, "--show", "total")
    return {row["function"]: row["total_bytes"] for row in result["total"]
            if row["function"] in ("hold", "leak")}


def test_a_block_that_a_later_window_frees_is_not_retained(tmp_path, steps):
    with own_server(tmp_path) as server, StandIn() as receiver:
        receiver.serve()
        _, step = drive(server, steps)
        server.start(f"push: {{url: 'http://127.0.0.1:{receiver.server_port}/'}}",
                     rest="sampling: {heap: true, heap_interval: 64KiB}")
        for word in ["hold", "leak", "drop"]:
            step(word)
            server.await_more("windows_total", 2)
        assert by_site(server.snapshot("1m").path, "retained") == {"leak": HELD}
        server.stop()
        assert by_site(server.extract().path, "retained") == {"leak": HELD}
        assert stored(server, "allocated") == {"hold": HELD, "leak": HELD}
        assert stored(server, "retained") == {"leak": HELD}
    pushed = Counter()
    for labels, profile, _ in receiver.accepted:
        for stack, values, _ in profile.samples:
            if "leak" in stack and labels["__name__"] != "process_cpu":
                assert (labels["__name__"], profile.period_type) == ("memory", "space")
                pushed.update(values)
    assert pushed == {"alloc_space": HELD, "inuse_space": HELD,
                      "alloc_objects": 1024, "inuse_objects": 1024}


def is_probed(process):
    with open(f"/proc/{child_of(process)}/maps") as maps:
        return "[uprobes]" in maps.read()


def test_a_memory_trigger_records_that_processes_heap_for_a_while(tmp_path, steps):
    with own_server(tmp_path) as server:
        (large, step), (small, other_step) = drive(server, steps), drive(server, steps)
        step("leak")
        server.start("triggers: {process_memory: 60MiB, heap: true, after: 3s}",
                     rest="sampling: {heap_interval: 64KiB}")
        eventually(lambda: "Triggered by process" in server.log())
        eventually(lambda: step("hold") or step("drop") or is_probed(large))
        step("leak")
        other_step("hold")
        saved = eventually(lambda: list(server.store.glob("triggers/*.gz")))[0]
        step("leak")
        assert not is_probed(small)
        server.stop()
        assert by_site(saved, "retained") == {"leak": HELD}
        assert by_site(server.extract().path, "retained") == {"leak": HELD}
