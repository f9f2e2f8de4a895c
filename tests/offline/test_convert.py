"""`plumbline convert`: its flags, the files that it reads, and what it does to those it writes."""

import gzip
import json
import os
import resource
import signal
import stat
import struct

import pytest

from support.client import opened
from support.profiles import Profile
from support.synthetic import write_synthetic
from support.tools import plumbline

OLD_TEXT = b"an older file"


@pytest.fixture
def source(tmp_path):
    write_synthetic(tmp_path / "in.json", samples=800, hostile=True)
    return tmp_path / "in.json"


def converted(source, *flags):
    output = source.with_name("out.json")
    plumbline("convert", source, "-o", output, *flags)
    return Profile(output)


def refusal(source, *flags, status=1):
    """The message of a conversion that must fail and leave its output alone."""
    output = source.with_name("out.json")
    output.write_bytes(OLD_TEXT)
    message = plumbline("convert", source, "-o", output, *flags, status=status).stderr
    assert output.read_bytes() == OLD_TEXT
    return message


def test_json_to_binary_and_back_is_the_same_file(source, tmp_path):
    plumbline("convert", source, "-o", tmp_path / "a.jslb.gz", "-o", tmp_path / "a.jslb")
    for name in ("a.jslb.gz", "a.jslb"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
        disguised = (tmp_path / name).rename(tmp_path / "no extension")
        assert converted(disguised).path.read_bytes() == source.read_bytes()


def test_a_file_can_be_converted_onto_itself(source):
    before = source.read_bytes()
    plumbline("convert", source, "-o", source)
    assert source.read_bytes() == before


RESAVED = {
    "indented": lambda tree: json.dumps(tree, indent="\t").replace("\n", "\r\n").encode(),
    "sorted keys": lambda tree: json.dumps(tree, sort_keys=True).encode(),
    "byte-order mark": lambda tree: ("\n" + json.dumps(tree) + "\n").encode("utf-8-sig"),
    "floats": lambda tree: json.dumps(json.loads(json.dumps(tree), parse_int=float)).encode(),
    "unknown keys": lambda tree: json.dumps(tree | {"note": [{"$s": [1, "a"]}]}).encode(),
    "two gzip members": lambda tree: b"".join(
        gzip.compress(half) for half in json.dumps(tree).encode().partition(b"threads")),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_file_saved_by_another_tool_reads_the_same(source, way):
    clean = source.read_bytes()
    source.write_bytes(RESAVED[way](json.loads(clean)))
    assert converted(source).path.read_bytes() == clean


def test_repeated_frames_and_stacks_change_no_total(source):
    def totals():
        plumbline("convert", source, "-o", source.with_name("out.folded"))
        return (json.loads(plumbline("report", "--json", source).stdout),
                sorted(source.with_name("out.folded").read_bytes().splitlines()))

    clean = totals()
    tree = json.loads(source.read_bytes())
    frames, stacks = tree["shared"]["frameTable"], tree["shared"]["stackTable"]
    frame_count, stack_count = frames["length"], stacks["length"]
    for table in (frames, stacks):
        table.update({key: value * 2 for key, value in table.items()})
    stacks["frame"][stack_count:] = [row + frame_count for row in stacks["frame"][:stack_count]]
    for samples in (thread["samples"] for thread in tree["threads"]):
        samples["stack"][::2] = [None if row is None else row + stack_count
                                 for row in samples["stack"][::2]]
    source.write_text(json.dumps(tree))
    assert totals() == clean


def test_the_older_layout_of_samply_reads_the_same(source):
    original = Profile(source)
    tree = json.loads(source.read_bytes())
    shared = tree.pop("shared")
    del tree["plumbline"], tree["meta"]["profilingStartTime"], tree["meta"]["profilingEndTime"]
    tree["meta"]["preprocessedProfileVersion"] = 49
    tree["meta"]["sampleUnits"]["threadCPUDelta"] = "\u00b5s"
    stacks, funcs, files = shared["stackTable"], shared["funcTable"], shared.pop("sources")
    stacks["prefix"] = [row - n if n else None for row, n in enumerate(stacks.pop("prefixOffset"))]
    funcs["fileName"] = [None if n is None else files["filename"][n] for n in funcs.pop("source")]
    shared["resourceTable"]["lib"] = list(range(len(tree["libs"])))
    del shared["frameTable"]["lib"]
    for thread in tree["threads"]:
        thread.update(shared, tid=str(thread["tid"]))
        samples = thread["samples"]
        samples["threadCPUDelta"] = [ns / 1000 for ns in samples["threadCPUDelta"]]
    source.write_text(json.dumps(tree))
    copy = converted(source)
    assert copy.shared["frameTable"] == original.shared["frameTable"]
    assert copy.stacks(kernel=True) == original.stacks(kernel=True)
    assert [each["samples"] for each in copy.threads()] == [
        each["samples"] for each in original.threads()]


DAMAGE = [
    ("meta.preprocessedProfileVersion", 71, "71, is newer"),
    ("meta.preprocessedProfileVersion", 9, "9, is older"),
    ("plumbline.formatVersion", 2, "upgrade Plumbline"),
    ("meta", None, "not a processed profile"),
    ("meta.interval", 0, "meta.interval"),
    ("meta.profilingEndTime", -5, "ends before it starts"),
    ("meta.markerSchema.0.fields", [{}] * 65, "limit of 64"),
    ("threads", None, "threads is missing"),
    ("threads.0", 5, "threads[0] has the wrong type"),
    ("threads.0.pid", "1x", "pid is no process or thread id"),
    ("threads.0.samples.stack.3", 10**6, "samples.stack[3] is out of range"),
    ("threads.0.samples.stack.3", 1.5, "samples.stack[3] is out of range"),
    ("threads.0.samples.stack.3", "1", "samples.stack[3] is out of range"),
    ("threads.0.samples.weight.3", -1, "samples.weight[3] is out of range"),
    ("threads.0.samples.timeDeltas.3", -1, "timeDeltas[3] goes back in time"),
    ("threads.0.samples.timeDeltas.3", 1e300, "timeDeltas[3] is out of range"),
    ("threads.0.samples.length", 4 * 10**9, "but the length is 4000000000"),
    ("threads.0.samples.weightType", "bytes", "count 'bytes', not time"),
    ("threads.0.markers.phase.0", 4, "markers.phase[0] is out of range"),
    ("threads.0.markers.data.0", {"cause": {"stack": 10**6}}, "cause.stack is out of range"),
    ("shared.stackTable.prefixOffset.5", -1, "prefixOffset[5] names no earlier stack, as in a cy"),
    ("shared.stackTable.prefixOffset.5", 6, "prefixOffset[5] is out of range"),
    ("shared.stackTable.frame.5", None, "stackTable.frame[5] refers to nothing"),
    ("shared.frameTable.func.0", 10**6, "frameTable.func[0] is out of range"),
    ("shared.frameTable.category.0", 200, "frameTable.category[0] is out of range"),
    ("shared.frameTable.subcategory.0", 9, "frameTable.subcategory[0] is out of range"),
    ("shared.funcTable.name", [0], "funcTable.name has 1 rows"),
    ("shared.stringArray.2", 7, "stringArray[2] has the wrong type"),
    ("counters.0.pid", "7", "counters.pid 7 is no thread's"),
    ("plumbline.threads", [], "plumbline.threads has 0"),
]


@pytest.mark.parametrize("place, value, words", DAMAGE, ids=[case[2] for case in DAMAGE])
def test_a_corrupt_profile_is_refused_with_the_cause(source, place, value, words):
    holder = tree = json.loads(source.read_bytes())
    *path, last = [int(key) if key.isdigit() else key for key in place.split(".")]
    for key in path:
        holder = holder[key]
    holder[last] = value
    source.write_text(json.dumps(tree))
    assert words in refusal(source)


def slabs(*texts, version=1, root=0, kind=10):
    head = b"\xdc\xdfJSLB\x01\x00" + struct.pack("<III", version, len(texts), root)
    start = len(head) + 12 * len(texts)
    for text in texts:
        head += struct.pack("<III", kind, start, len(text))
        start += len(text)
    return head + b"".join(texts)


NOT_PROFILES = {
    "it is empty": b"",
    "not a profile in .json, .jslb, pprof or OTLP format": b"<!doctype html>\n",
    "UTF-16": '{"meta": {}}'.encode("utf-16"),
    "not valid JSON near byte 14": b'{"meta": {}, ]',
    "its JSON ends early": b'{"meta": {',
    "its compressed data ends early": gzip.compress(b"{}")[:-3],
    "its compressed data is corrupt": gzip.compress(b"{}")[:-8] + bytes(8),
    "nested deeper than the limit of 32": b'{"a":' * 100000,
    "longer than the limit of 32 MiB": gzip.compress(b'{"' + b"a" * (40 << 20), 1),
    "container has version 2": slabs(b"{}", version=2),
    "its root, slab 1, is missing": slabs(b"{}", root=1),
    "unknown type 11": slabs(b"{}", kind=11),
    "slab 0 is misaligned": slabs(b"{}", kind=7),
    "slab 0 lies past its end": slabs(b"{}")[:-1],
    "slab 5, which is missing": slabs(b'{"$s":5}'),
    "slab 0 is used twice, or in a cycle": slabs(b'[{"$s":1}]', b'{"$s":0}'),
    "slabs are nested deeper": slabs(*(b'{"$s":%d}' % (n + 1) for n in range(1000))),
}


@pytest.mark.parametrize("words", NOT_PROFILES)
def test_a_file_that_is_no_profile_is_refused_with_the_cause(tmp_path, words):
    (tmp_path / "in").write_bytes(NOT_PROFILES[words])
    assert words in refusal(tmp_path / "in")


def test_a_missing_file_and_a_directory_are_named(tmp_path):
    assert "absent: No such file" in refusal(tmp_path / "absent")
    (tmp_path / "folder").mkdir()
    assert "folder: Is a directory" in refusal(tmp_path / "folder")


@pytest.mark.parametrize("flags, words", [
    (["-o", "out.svg"], "end its name in one of .json"),
    (["--from", "soon"], "--from"),
    (["--from", "2s", "--to", "1s"], "later than --from"),
    (["--process", ""], "empty"),
    (["second.json"], "put -o before each output"),
])
def test_a_mistake_in_the_flags_is_a_usage_error(source, flags, words):
    assert words in refusal(source, *flags, status=2)


def test_filters_that_leave_nothing_are_an_error(source):
    assert "no thread in" in refusal(source, "--process", "nobody")
    assert "past the end" in refusal(source, "--from", "1h")


def test_filters_pick_threads_and_times(source):
    whole = Profile(source)
    assert [each["tid"] for each in converted(source, "-p", "200,300").threads()] == [
        200, "200.1", 300, 301]
    assert converted(source, "--thread", "work*").stacks() == whole.stacks("^worker")
    assert not converted(source, "--no-off-cpu").stacks(idle=True)
    early = converted(source, "--to", "70.5ms").stacks(idle=True)
    late = converted(source, "--from", "0.0705").stacks(idle=True)
    assert early and late and early + late == whole.stacks(idle=True)


def test_the_client_counts_all_of_a_cut_and_merged_profile(source):
    cut = converted(source, "--from", "20ms", "--to", "90ms", "-p", "cc1", "--merge-by-name")
    assert len(cut.threads()) == 1
    with opened(cut.path) as client:
        answer = client.json("thread", "samples", "--include-idle")
    assert answer["categoryBreakdown"]["totalSamples"] == pytest.approx(2 * 70, abs=2)


def test_labels_come_from_a_session_file(source, tmp_path):
    (tmp_path / "labels.yaml").write_text("labels:\n  - {name: Parsing, prefixes: [parse_]}\n")
    before = Profile(source).stacks()
    after = converted(source, "--labels", tmp_path / "labels.yaml").stacks()
    assert sum(n for stack, n in after.items() if "Parsing;" in stack) == sum(
        n for stack, n in before.items() if ";parse_" in stack) > 0


def test_only_a_regular_file_is_replaced(source, tmp_path):
    (tmp_path / "link.json").symlink_to(source)
    (tmp_path / "folder.json").mkdir()
    os.mkfifo(tmp_path / "pipe.json")
    for name, words in (("link.json", "a symbolic link"), ("folder.json", "not a regular file"),
                        ("pipe.json", "not a regular file"), ("no/a.json", "create its directory")):
        assert words in refusal(source, "-o", tmp_path / name)


def test_a_kill_in_mid_write_leaves_the_older_file_whole_and_no_litter(source, tmp_path):
    def die_after_4_kib():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    (tmp_path / "out.json").write_bytes(OLD_TEXT)
    plumbline("convert", source, "-o", tmp_path / "out.json", preexec_fn=die_after_4_kib,
              status=-signal.SIGXFSZ)
    assert sorted(os.listdir(tmp_path)) == ["in.json", "out.json"]
    assert (tmp_path / "out.json").read_bytes() == OLD_TEXT
