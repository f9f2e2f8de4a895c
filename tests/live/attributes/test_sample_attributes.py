"""The attributes that threads publish: Go's labels, OpenTelemetry's contexts and marker.h's."""

import gzip
import os
import platform
import subprocess

import pytest

from support.attribute_cases import BIG_TRACE, cases_for, programs_of
from support.daemon import own_server
from support.reports import report
from support.tools import build, isolated, plumbline

CASES = cases_for(platform.machine(), with_musl=True)


def groups(path, key, *flags):
    return {row["value"]: row for row in report(path, "--group-by", key, *flags)["groups"]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for program in programs_of(CASES):
        program.build(folder)
    commands = " & ".join(case.command(0.3) for case in CASES)
    isolated(f"$PLUMBLINE record -o p.json -o p.pb.gz -- sh -c '{commands} & wait'", folder,
             env={"WARM_UP_MS": "1000"})
    return folder


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    return build("attributes/unruly.c", tmp_path_factory.mktemp("unruly"), "-rdynamic", "-s")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_sample_has_its_own_threads_attributes(case, served):
    case.check(served / "p.json")


def test_a_trace_has_the_time_that_the_program_itself_measured(served):
    ran_ms, slept_ms = (sum(float((served / f"{case}.times").read_text().split()[i])
                            for case in CASES if case.has_context) for i in (0, 1))
    for name in ("p.json", "p.pb.gz"):
        summary = report(served / name, f"--where=trace_id={BIG_TRACE}")["summary"]
        assert summary["cpu_ms"] == pytest.approx(ran_ms, rel=0.15)
        assert summary["wait_ms"] == pytest.approx(slept_ms, rel=0.15)


def test_the_process_context_names_the_service_and_no_thread_can(served):
    path = served / "p.json"
    assert set(groups(path, "service", "-p", "exported")) == {"checkout"}
    assert set(groups(path, "service.version", "-p", "exported")) == {"1.2"}
    assert set(groups(path, "secret")) == {None}
    assert set(groups(path, "service", "-p", "go")) == {"go"}
    assert set(groups(path, "app.service", "-p", "go")) == {"impostor", None}
    # This is the eighth label. Only later ones can land in a map's overflow bucket.
    assert set(groups(path, "key5", "-p", "go", "--where=tenant=small")) == {"value"}


def test_allocations_and_events_have_attributes_too(tmp_path):
    hoarder = build("attributes/hoarder.c", tmp_path)
    isolated(f"$PLUMBLINE record --heap -e page-faults -o p.json -- {hoarder}", tmp_path)
    for measure, unit_bytes in (("allocated", 1), ("retained", 1),
                                ("page-faults", os.sysconf("SC_PAGE_SIZE"))):
        for tenant, mib in (("big", 48), ("small", 16)):
            summary = report(tmp_path / "p.json", f"--measure={measure}",
                             f"--where=tenant={tenant}")["summary"]
            found = summary.get("measured_bytes") or summary["measured_count"]
            assert found * unit_bytes == pytest.approx(mib << 20, rel=0.2), (measure, tenant)


def test_attributes_can_be_turned_off(served, tmp_path):
    isolated(f"$PLUMBLINE record --no-attributes -o p.json -- {served}/exported 0.05", tmp_path)
    assert set(groups(tmp_path / "p.json", "tenant")) == {None}


def test_unruly_attributes_are_bounded_counted_and_stay_text(unruly, tmp_path):
    isolated(f"$PLUMBLINE record --no-off-cpu -o p.json -o p.pb.gz -o p.html -- {unruly}",
             tmp_path)
    path = tmp_path / "p.json"
    assert set(groups(path, "long")) == {"x" * 255, None}
    for name in ("p.json", "p.pb.gz"):
        assert set(groups(tmp_path / name, "odd")) == {'<script>\ufffd\x1b[2J;\n"', None}
    assert "\x1b" not in plumbline("report", path, "--group-by=odd").stdout
    assert "<script>\ufffd" not in (tmp_path / "p.html").read_text()
    assert ["deep" in groups(path, f"level{n}") for n in (4, 5, 20)] == [False, True, True]
    assert set(groups(path, "gone")) == set(groups(path, "trace_id")) == {None}
    text = plumbline("report", path, "--group-by=nothing", "--width=0").stdout
    assert text.count(" key") == 64 - 16 - 2
    # Those of nest() and dangle(), and of the keys that came too late.
    assert 200 < report(path)["summary"]["samples_with_dropped_attributes"] < 400
    assert "lack an attribute" in text


def test_a_request_that_is_stuck_keeps_its_id_through_the_daemons_windows(unruly, tmp_path):
    with own_server(tmp_path) as server:
        with server.spawn(unruly, "stuck", stdout=subprocess.PIPE).stdout as output:
            output.readline()
        server.start(rest="sampling: {off_cpu: true}")
        server.await_more("windows_total", 3)
        server.stop()
    for window in server.windows()[:3]:
        row = groups(window, "trace_id", "--where=service=checkout")["stuck"]
        assert row["wait_ms"] > 0.5 * report(window)["summary"]["duration_ms"]
    plumbline("extract", "--store", server.store, "--where=trace_id=stuck", "-o", "p.pb.gz",
              cwd=tmp_path)
    assert b"stuck" in gzip.decompress((tmp_path / "p.pb.gz").read_bytes())


def test_rules_reach_the_attributes_of_samples(served, tmp_path):
    (tmp_path / "s.yaml").write_text("""attributes:
      - {where: route=/pay, set: {kind: "paying {tenant}"}}
      - {rename: {tenant: customer}, drop: "*_id"}""")
    isolated(f"$PLUMBLINE record -c s.yaml -o p.json -- {served}/exported 0.05", tmp_path)
    path = tmp_path / "p.json"
    assert set(groups(path, "kind")) == {"paying big", None}
    assert set(groups(path, "kind", "--where=customer=small")) == {None}
    assert set(groups(path, "tenant")) == {None}
    assert BIG_TRACE not in path.read_text()
