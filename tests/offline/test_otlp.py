"""OTLP files, against OpenTelemetry's own encoder and decoder."""

import json
from collections import Counter

import pytest

from support.otlp import Sample, decode, encode, message_of, samples_of
from support.profiles import Profile
from support.synthetic import write_synthetic
from support.tools import plumbline

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"
SHOP = {"service.name": "shop", "process.executable.name": "java", "k8s.pod.name": "shop-1",
        "host.name": "node"}
REAL_THREADS = "^(?!CPU 0)"


def test_the_makers_decoder_finds_the_same_stacks_and_totals(tmp_path):
    write_synthetic(tmp_path / "p.json", tmp_path / "p.otlp", hostile=True)
    profile = Profile(tmp_path / "p.json")
    (message,) = decode((tmp_path / "p.otlp").read_bytes())
    found = {"cpu/nanoseconds": Counter(), "off_cpu/nanoseconds": Counter()}
    for each in samples_of(message):
        found[each.kind][each.stack] += each.value / 1e6
    assert found["cpu/nanoseconds"] == profile.stacks(REAL_THREADS, kernel=True)
    assert found["off_cpu/nanoseconds"] == profile.stacks(REAL_THREADS, kernel=True, idle=True)
    first, table = next(samples_of(message)), message["dictionary"]
    assert first.resource.keys() >= {"service.name", "process.pid", "process.executable.name"}
    assert first.attributes.keys() >= {"thread.name", "thread.id"}
    server = next(each for each in table["mappingTable"][1:]
                  if table["stringTable"][each["filenameStrindex"]] == "/opt/demo/server")
    build_id = table["attributeTable"][server["attributeIndices"][0]]
    assert table["stringTable"][build_id["keyStrindex"]] == "process.executable.build_id.gnu"
    assert build_id["value"]["stringValue"].startswith("00010203")


@pytest.mark.parametrize("measure", ["cpu", "waiting", "allocated"])
def test_a_file_reads_back_as_its_pprof_does(tmp_path, measure):
    write_synthetic(tmp_path / "p.otlp.gz", tmp_path / "p.pb.gz", with_bytes=True)
    for name in "p.otlp.gz", "p.pb.gz":
        plumbline("convert", name, "--measure", measure, "-o", f"{name}.folded", cwd=tmp_path)
    ours, theirs = (sorted((tmp_path / f"p.{kind}.gz.folded").read_text().splitlines())
                    for kind in ("otlp", "pb"))
    assert ours == theirs and len(ours) > 10


def test_another_profilers_file_is_read_and_keeps_its_links(tmp_path):
    (tmp_path / "in").write_bytes(encode(message_of([
        Sample("main;pay", 3, "samples/count", SHOP, {"tenant": "<é>"}, (TRACE, SPAN)),
        Sample("main;pay", 5, "samples/count", SHOP, {"span_id": SPAN}),
        Sample("main;list", 2, "samples/count", SHOP, {"trace_id": "no hex"}),
        Sample("main;read", 70, "off_cpu/milliseconds", SHOP, {}, (TRACE, SPAN))])))
    groups = json.loads(plumbline("report", "in", "--json", "--group-by", "trace_id", "--where",
                                  "pod=shop-*", cwd=tmp_path).stdout)["groups"]
    assert {row["value"]: (row["cpu_ms"], row["wait_ms"]) for row in groups} == \
        {TRACE: (30, 70), None: (50, 0), "no hex": (20, 0)}
    plumbline("convert", "in", "-o", "out.otlp", cwd=tmp_path)
    found = list(samples_of(*decode((tmp_path / "out.otlp").read_bytes())))
    assert all(each.resource == SHOP and each.attributes.pop("thread.name") for each in found)
    assert sorted((each.value // 10**6, each.attributes, each.link) for each in found) == [
        (20, {"trace_id": "no hex"}, ()), (30, {"tenant": "<é>"}, (TRACE, SPAN)),
        (50, {"span_id": SPAN}, ()), (70, {}, (TRACE, SPAN))]


def test_a_damaged_file_is_refused_with_its_cause(tmp_path):
    write_synthetic(path := tmp_path / "p.otlp")
    whole = path.read_bytes()
    negative, joules = (encode(message_of([each]))
                        for each in (Sample("f", -1), Sample("f", 1, "energy/joules")))
    for content, words in [(whole[:-9], "truncated"), (whole[:200], "truncated"),
                           (whole * 2, "several OTLP messages"), (negative, "negative"),
                           (joules, "only of 'energy'")]:
        path.write_bytes(content)
        assert words in plumbline("report", path, status=1).stderr
