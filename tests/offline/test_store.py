"""Questions to a made-up store of eight hours, as windows, as packs and as thinned packs.

Of each window's 20 minutes, `serve` takes 100 s; `parse` takes 50 s, and from 05:00 on 400 s.
"""

import json
import os
import shutil
import struct
import subprocess
import time
from collections import Counter

import pytest

from support.made_up import MadeUp
from support.profiles import Profile
from support.tools import PLUMBLINE, plumbline

MIDNIGHT_S = 1767225600  # 2026-01-01
WINDOW_S, WINDOW_COUNT, DEPLOY = 1200, 24, 15
MISSING = {7}  # 02:20 to 02:40
NUMBERS = sorted(set(range(WINDOW_COUNT)) - MISSING)
FUNCTIONS, TOTALS, TABLES, FIRST_WINDOWS = range(4)


def parse_s(number):
    return 400 if number >= DEPLOY else 50


def expected_s(numbers):
    return {"serve": 100 * len(numbers), "parse": sum(map(parse_s, numbers))}


def at(clock):
    return f"2026-01-01T{clock}:00Z"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    (folder / "windows").mkdir()
    for number in NUMBERS:
        start_s = MIDNIGHT_S + number * WINDOW_S
        window = MadeUp(1000, start_s * 1000)
        window.thread([("main;serve", 10)] * 10, process="web", pid=1)
        window.thread([("main;parse", 10)] * (parse_s(number) // 10), process="api", pid=2)
        window.end_ms = WINDOW_S * 1000
        name = time.strftime("%Y%m%dT%H%M%S.000Z-1200000ms.jslb.gz", time.gmtime(start_s))
        plumbline("convert", window.save(folder / "w.json"), "-o", folder / "windows" / name)
    for name, flags in ("packed", []), ("thinned", ["--thin-after=1d"]):
        plumbline("compact", "--store", shutil.copytree(folder / "windows", folder / name), *flags)
    return folder


@pytest.fixture(params=["windows", "packed", "thinned"])
def store(request, stores):
    return stores / request.param


@pytest.fixture
def packed(stores, tmp_path):
    return shutil.copytree(stores / "packed", tmp_path / "store")


def report(store, *arguments):
    done = plumbline("report", "--json", "--store", store, *arguments)
    return json.loads(done.stdout) | {"stderr": done.stderr}


def self_s(answer):
    return {row["function"]: row["self_ms"] / 1000 for row in answer["self"]}


def trend_s(answer, value=None):
    return [row["total_ms"] / 1000 for row in answer["trend"] if row["value"] == value]


def test_an_hour_becomes_one_smaller_file(stores):
    sizes = {name: [path.stat().st_size for path in (stores / name).iterdir()]
             for name in ("windows", "packed")}
    assert len(sizes["packed"]) == 8 and sum(sizes["packed"]) < sum(sizes["windows"])


def test_a_report_adds_up_everything_and_tells_what_is_missing(store):
    answer = report(store)
    assert self_s(answer) == expected_s(NUMBERS) and not answer["stderr"]
    assert answer["summary"]["unrecorded_ms"] == WINDOW_S * 1000
    groups = report(store, "--group-by=process")["groups"]
    assert [(row["value"], row["cpu_ms"]) for row in groups] == [("api", 4300e3), ("web", 2300e3)]
    assert report(store, "--show=triggers")["gaps"] == [
        {"start_unix_ms": (MIDNIGHT_S + 7 * WINDOW_S) * 1000, "duration_ms": WINDOW_S * 1000}]


def test_a_range_may_end_inside_a_pack_or_beyond_the_store(store):
    assert self_s(report(store, "--from", at("00:40"), "--to", at("05:20"))) == \
        expected_s([number for number in NUMBERS if 2 <= number <= DEPLOY])
    late = report(store, "--last=3h", "--to", at("10:00"), "--where=process=api")
    assert self_s(late) == {"parse": 1200}
    assert late["summary"]["unrecorded_ms"] == 2 * 3600_000


def test_a_trend_has_every_step_and_finds_the_change(store):
    answer = report(store, "--show=trend", "--function=parse", "--group-by=process")
    hours = [[number for number in NUMBERS if number // 3 == hour] for hour in range(8)]
    assert trend_s(answer) == trend_s(answer, "api") == [sum(map(parse_s, hour)) for hour in hours]
    assert {(row["start_unix_ms"], row["kind"]) for row in answer["trend_changes"]} == \
        {((MIDNIGHT_S + DEPLOY * WINDOW_S) * 1000, "jumped")}
    fine = report(store, "--show=trend", "--function=parse", "--step=20m", "--from", at("04:00"))
    assert trend_s(fine) == [parse_s(number) for number in range(12, WINDOW_COUNT)]


def test_a_function_that_never_ran_has_a_trend_of_zeros(store):
    assert trend_s(report(store, "--show=trend", "--function=absent")) == [0] * 8


def test_a_diff_compares_the_hours_round_a_moment(store):
    answer = report(store, "--diff", "--absolute", "--split", at("05:00"))
    assert answer["summary"]["verdict"] == "slower"
    assert answer == report(store, "--diff", "--absolute", at("04:00") + ".." + at("05:00"),
                            at("05:00") + ".." + at("06:00")) | {"summary": answer["summary"]}


def test_any_range_is_a_file_for_the_firefox_profiler(store, tmp_path):
    plumbline("extract", "--store", store, "--from", at("04:40"), "--to", at("05:20"),
              "-o", tmp_path / "p.json")
    assert Profile(tmp_path / "p.json").stacks() == Counter({"main;serve": 200, "main;parse": 450})


def test_a_thinned_window_is_taken_whole_and_says_so(stores):
    minute = "--from", at("00:00"), "--to", at("00:01"), "--process=web"
    assert self_s(report(stores / "packed", *minute)) == {"serve": pytest.approx(60, abs=1)}
    answer = report(stores / "thinned", *minute)
    assert self_s(answer) == {"serve": 100} and "widened to whole windows" in answer["stderr"]


def damage(pack, part):
    content = bytearray(pack.read_bytes())
    window_count, part_count = struct.unpack_from("<II", content, 16)
    entries = 28 + 24 * window_count
    sizes = struct.unpack_from(f"<{2 * part_count}I", content, entries)[::2]
    content[entries + 8 * part_count + sum(sizes[:part]) + sizes[part] // 2] ^= 1
    pack.write_bytes(content)


@pytest.mark.parametrize("part", [FUNCTIONS, TOTALS])
def test_a_damaged_summary_changes_no_answer_and_is_rebuilt(packed, part):
    pack = sorted(packed.iterdir())[3]
    sound, trend = pack.read_bytes(), report(packed, "--show=trend")
    damage(pack, part)
    assert self_s(report(packed)) == expected_s(NUMBERS)
    assert report(packed, "--show=trend") == trend
    plumbline("compact", "--store", packed)
    assert len(pack.read_bytes()) == pytest.approx(len(sound), rel=0.05)
    damage(pack, FIRST_WINDOWS)
    assert self_s(report(packed)) == expected_s(NUMBERS)
    assert report(packed, "--show=trend") == trend


@pytest.mark.parametrize("harm", [lambda pack: damage(pack, TABLES),
                                  lambda pack: os.truncate(pack, 9)], ids=["tables", "index"])
def test_a_damaged_shared_part_costs_its_own_hour_and_is_kept(packed, harm):
    pack = sorted(packed.iterdir())[3]
    harm(pack)
    answer = report(packed)
    assert self_s(answer) == expected_s([number for number in NUMBERS if number // 3 != 3])
    assert pack.name in answer["stderr"] and answer["stderr"].count("is skipped") == 1
    assert answer["summary"]["unrecorded_ms"] == 4 * WINDOW_S * 1000
    before = pack.read_bytes()
    assert "is left as it is" in plumbline("compact", "--store", packed, "--thin-after=1d").stderr
    assert pack.read_bytes() == before


def test_windows_that_are_also_in_a_pack_count_once(stores, packed):
    for path in sorted((stores / "windows").iterdir())[4:9]:
        shutil.copy(path, packed)
    assert self_s(report(packed)) == expected_s(NUMBERS)
    plumbline("compact", "--store", packed)
    assert sorted(os.listdir(packed)) == sorted(os.listdir(stores / "packed"))


def test_a_damaged_window_is_left_out_of_the_packs_and_kept(stores, tmp_path):
    store = shutil.copytree(stores / "windows", tmp_path / "store")
    broken = sorted(store.iterdir())[1]
    os.truncate(broken, 100)
    assert broken.name in plumbline("compact", "--store", store).stderr
    assert list(store.glob("*.gz")) == [broken]
    assert self_s(report(store)) == expected_s([0, *NUMBERS[2:]])


def test_a_query_during_compaction_counts_every_window_once(stores, tmp_path):
    for attempt in range(5):
        store = shutil.copytree(stores / "windows", tmp_path / str(attempt))
        with subprocess.Popen([PLUMBLINE, "compact", "--store", store, "--thin-after=1d"],
                              stdout=subprocess.DEVNULL) as compaction:
            while True:
                answer = report(store)
                assert (self_s(answer), answer["stderr"]) == (expected_s(NUMBERS), "")
                if compaction.poll() is not None:
                    break
        assert compaction.returncode == 0
