"""What other programs make of our files: profiler-cli, Go's pprof, and plain parsers."""

import re
import struct
import zlib
from collections import Counter

import pytest

from support.client import opened
from support.profiles import Profile, rows
from support.synthetic import write_synthetic
from support.tools import need, plumbline, run

KINDS = ["json.gz", "jslb", "jslb.gz", "pb.gz", "folded"]
REAL_THREADS = "^(?!CPU 0)"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    paths = {kind: folder / f"profile.{kind}" for kind in KINDS}
    write_synthetic(*paths.values(), hostile=True)
    return paths


@pytest.fixture(scope="module")
def profile(files):
    return Profile(files["json.gz"])


@pytest.fixture(scope="module")
def client(files):
    with opened(files["json.gz"]) as session:
        yield session


def test_the_client_sees_the_same_in_both_containers(files):
    questions = [
        ("profile", "info", "--all"),
        ("thread", "samples-top-down", "--thread", "t-0", "--include-idle", "--max-lines", 5000),
        ("thread", "markers", "--thread", "t-5", "--list", "--limit", 0),
        ("counter", "info", "c-0"),
        ("counter", "info", "c-1"),
    ]
    with opened(files["jslb.gz"]) as binary, opened(files["json.gz"]) as text:
        for question in questions:
            assert binary.json(*question) == text.json(*question)


def test_rows_without_a_stack_leave_the_clients_totals_right(profile, client):
    samples = rows(profile.threads("^server")[0]["samples"])
    assert (samples[0]["stack"], samples[0]["weight"]) == (None, 0)
    running = profile.stacks("^server", kernel=True).total()
    waiting = profile.stacks("^server", kernel=True, idle=True).total()
    for flags, expected in (([], running), (["--include-idle"], running + waiting)):
        answer = client.json("thread", "samples", "--thread", "t-0", *flags)
        assert answer["categoryBreakdown"]["totalSamples"] == expected
    cpu_ms = sum(sample["threadCPUDelta"] for sample in samples) / 1e6
    shown = re.search(r"t-0: server \[tid 100\] - ([\d.]+)ms", client.text("profile", "info"))
    assert float(shown[1]) == pytest.approx(cpu_ms, rel=0.001)


def test_the_client_shows_memory_as_a_level(client):
    levels = [row["value"] for row in client.json("counter", "info", "c-0")["overTime"]]
    assert levels and all(4 << 20 <= level < 6 << 20 for level in levels)


def test_the_client_finds_markers_by_their_text(profile, client):
    blocked = profile.markers("Blocked", "^server")
    noted = [marker for marker in blocked if "cut" in marker["data"].get("note", "")]
    # One field holds its text, and the other a string's index.
    for words, expected in (("cut", noted), ("sleeping", blocked)):
        answer = client.json("thread", "markers", "--thread", "t-0", "--search", words)
        assert answer["filteredMarkerCount"] == len(expected) > 0


def test_a_gzipped_file_is_one_member(files):
    for kind in ("json.gz", "jslb.gz", "pb.gz"):
        unpacker = zlib.decompressobj(wbits=31)
        unpacker.decompress(files[kind].read_bytes())
        assert unpacker.eof and not unpacker.unused_data


def test_the_binary_container_has_typed_and_aligned_columns(files, profile):
    data = files["jslb"].read_bytes()
    (count,) = struct.unpack_from("<I", data, 12)
    slabs = list(struct.iter_unpack("<III", data[20:20 + 12 * count]))
    offsets = profile.shared["stackTable"]["prefixOffset"]
    assert struct.pack(f"<{len(offsets)}i", *offsets) in [
        data[start:start + size] for kind, start, size in slabs if kind == 4]
    assert all(start % 8 == 0 for _, start, _ in slabs)
    # Depth first: each stack that has children is followed by one.
    parents = {row - offset for row, offset in enumerate(offsets) if offset}
    assert offsets.count(1) == len(parents)


def pprof(path, *options):
    need("go")
    return run("go", "tool", "pprof", "-symbolize=none", *options, path).stdout


def pprof_total(path, *options):
    top = pprof(path, "-top", "-nodefraction=0", *options)
    return int(re.search(r"Showing nodes accounting for (\d+)", top)[1])


def test_pprof_has_the_same_totals(files, profile):
    running = profile.stacks(REAL_THREADS, kernel=True)
    waiting = profile.stacks(REAL_THREADS, kernel=True, idle=True)
    assert pprof_total(files["pb.gz"], "-sample_index=samples") == running.total()
    assert pprof_total(files["pb.gz"], "-unit=ms") == running.total()
    assert pprof_total(files["pb.gz"], "-unit=ms", "-sample_index=wait") == waiting.total()
    top = pprof(files["pb.gz"], "-top", "-sample_index=samples")
    flat, _, _, total, *_ = re.search(r".* inlined_mix \(inline\)", top)[0].split()
    assert int(flat) == sum(n for stack, n in running.items() if stack.endswith(";inlined_mix"))
    assert int(total) == sum(n for stack, n in running.items() if ";inlined_mix" in stack)


def test_pprof_selects_by_label(files, profile):
    for label, threads in (("thread=worker", "^worker"), ("pid=200", "^cc1"),
                           ("container=ab$", "script|red$")):
        assert pprof_total(files["pb.gz"], "-sample_index=samples", f"-tagfocus={label}") == \
            profile.stacks(threads, kernel=True).total()


def test_pprof_has_mappings_lines_and_inline_frames(files):
    raw = pprof(files["pb.gz"], "-raw")
    assert re.search(r"\n1: 0x0/\S+ /opt/demo/server 00010203\w{32} \[FN\]\[FL\]", raw)
    assert re.search(r" 0x1800 M=1 inlined_mix /src/mix.h:2\S* s=1\S*\n"
                     r" +work_16 /src/server.c:162\S* s=161", raw)


def test_folded_stacks_are_one_line_each_whatever_the_names(files, profile):
    text = files["folded"].read_bytes().decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert ";semi:colon 12;" in text and ";two\\x0alines\\x0d;" in text
    lines = [line.rpartition(" ") for line in text.splitlines()]
    by_depth = Counter()
    for stack, _, weight in lines:
        by_depth[stack.count(";")] += int(weight)
    for thread in profile.threads(REAL_THREADS):
        for sample in rows(thread["samples"]):
            by_depth[len(profile.frames(sample["stack"]))] -= sample["weight"]
    assert len({stack for stack, _, _ in lines}) == len(lines) > 100
    assert not any(by_depth.values())


def test_a_further_measure_reaches_pprof_and_leaves_the_clients_time_alone(tmp_path):
    plain, both, encoded = (tmp_path / name for name in ("plain.jslb", "both.jslb", "both.pb.gz"))
    write_synthetic(plain, samples=80)
    write_synthetic(chosen := tmp_path / "chosen.jslb", encoded, samples=80, with_bytes=True)
    plumbline("convert", chosen, "--measure", "cpu", "-o", both)
    assert pprof_total(encoded, "-unit=B") == sum(range(1, 10)) * 3 * 10**9
    assert pprof_total(encoded, "-unit=B", "-tagfocus=kind=odd") == sum(range(1, 10, 2)) * 3 * 10**9
    question = ("thread", "samples-top-down", "--thread", "t-0", "--include-idle")
    with opened(plain) as without, opened(both) as client:
        assert client.json(*question) == without.json(*question)
