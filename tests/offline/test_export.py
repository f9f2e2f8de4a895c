"""What the daemon would send of made-up windows, against the servers' rules."""

import gzip
from collections import Counter

import pytest

from support.otlp import Sample, decode, encode, message_of, samples_of
from support.pyroscope import read_pprof, read_request
from support.tools import BUILD, run

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"
SHOP = {"service.name": "shop", "process.executable.name": "java", "k8s.pod.name": "shop-1",
        "process.linux.cgroup": "/session-7.scope", "unit": "session-7.scope"}
REQUEST = {"tenant-id": "big", "traceId": TRACE, "route": "/pay"}


def export(folder, protocol, content, *globs):
    (folder / "window").write_bytes(content)
    run(BUILD / "tests/tools/push_requests", protocol, "window", *globs, cwd=folder)
    return [path.read_bytes() for path in sorted(folder.glob("*.bin"))]


def series_of(folder, content, *globs):
    return [each for body in export(folder, "pyroscope", content, *globs)
            for each in read_request(body)]


def folded(stacks):
    return "".join(f"kworker/0:1;{stack} {weight}\n" for stack, weight in stacks.items()).encode()


def many_stacks(count, name_bytes):
    return Counter({f"main;part{i % 7};{i:0{name_bytes}}": 2 for i in range(count)})


@pytest.mark.parametrize("count, name_bytes", [(16001, 1), (3000, 1000)])
def test_a_large_window_is_split_into_parts_with_times_of_their_own(tmp_path, count, name_bytes):
    stacks = many_stacks(count, name_bytes)
    parts = series_of(tmp_path, folded(stacks))
    assert 1 < len(parts) == len({profile.time_ns for _, profile in parts}) <= 4
    assert {(labels["service_name"], labels["process"]) for labels, _ in parts} == \
        {("kworker", "kworker")}
    assert sum((profile.stacks() for _, profile in parts), Counter()) == stacks


def test_a_large_window_is_several_otlp_requests(tmp_path):
    stacks, found = many_stacks(3000, 1000), Counter()
    requests = [gzip.decompress(each) for each in export(tmp_path, "otlp", folded(stacks))]
    assert len(requests) > 1 and max(map(len, requests)) <= 1 << 20
    for message in decode(*requests):
        found.update({each.stack: each.value / 1e6 for each in samples_of(message)})
    assert found == stacks


def test_each_kind_of_measure_is_a_series_under_the_name_that_grafana_knows(tmp_path):
    window = encode(message_of([Sample("f", 10**7, "cpu/nanoseconds", SHOP),
                                Sample("f", 2 * 10**7, "off_cpu/nanoseconds", SHOP),
                                Sample("f", 4096, "alloc_space/bytes", SHOP),
                                Sample("f", 9, "page-faults/count", SHOP)]))
    found = {(labels["__name__"], kind, profile.period_type, labels.get("__delta__")): value
             for labels, profile in series_of(tmp_path, window)
             for _, values, _ in profile.samples for kind, value in values.items() if value}
    assert found == {("process_cpu", "samples", "cpu", None): 1,
                     ("process_cpu", "cpu", "cpu", None): 10**7,
                     ("process_cpu", "wait", "cpu", None): 2 * 10**7,
                     ("memory", "alloc_space", "space", "false"): 4096,
                     ("page_faults", "page_faults", "page_faults", None): 9}


@pytest.mark.parametrize("globs, chosen", [
    ([], {}), (["route"], {"route": "/pay"}), (["*"], {"route": "/pay", "tenant_id": "big"})])
def test_only_chosen_attributes_of_samples_become_labels_and_never_an_id(tmp_path, globs, chosen):
    window = encode(message_of([Sample("f", 10**7, resource=SHOP, attributes=REQUEST,
                                       link=(TRACE, SPAN))]))
    ((labels, profile),) = series_of(tmp_path, window, *globs)
    assert labels == {"__name__": "process_cpu", "service_name": "shop", "process": "java",
                      "pod": "shop-1"} | chosen
    assert profile.samples[0][2] == {"span_id": SPAN}


def test_odd_and_many_attributes_stay_within_the_limits_on_labels(tmp_path):
    odd = {"__name__": "x", "a.b": "1", "a-b": "2", "é": "3", "long": "é" * 3000}
    window = encode(message_of([Sample("f", 10**7, resource=SHOP | odd,
                                       attributes={f"k{i}": "v" for i in range(30)})]))
    ((labels, _),) = series_of(tmp_path, window, "*")
    assert len(labels) == 30 and labels["__name__"] == "process_cpu"
    (sample,) = read_pprof(*export(tmp_path, "scrape", window)).samples
    assert len(sample[2]) <= 22


def test_a_pull_has_every_attribute_but_the_trace(tmp_path):
    window = encode(message_of([Sample("f", 10**7, resource=SHOP, attributes=REQUEST,
                                       link=(TRACE, SPAN))]))
    ((_, _, labels),) = read_pprof(*export(tmp_path, "scrape", window)).samples
    assert labels.items() >= {"service": "shop", "tenant_id": "big", "span_id": SPAN}.items()
    assert TRACE not in labels.values()


@pytest.mark.parametrize("count, name_bytes", [(40000, 1), (3000, 1000)])
def test_a_large_pull_loses_the_ends_of_light_stacks_and_no_time(tmp_path, count, name_bytes):
    stacks = many_stacks(count, name_bytes) + Counter({"main;part0;hot": 300})
    found = read_pprof(*export(tmp_path, "scrape", folded(stacks))).stacks()
    assert found.pop("main;part0;hot") == 300
    assert found == {f"main;part{part};[cut to fit]": 2 * len(range(part, count, 7))
                     for part in range(7)}
