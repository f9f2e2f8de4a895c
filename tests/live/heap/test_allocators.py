"""Each allocator's calls are counted once, and only the chosen processes are probed."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.heaps import MIB, assert_family, by_site
from support.profiles import record
from support.reports import report
from support.running import recording, wait_until
from support.tools import PLUMBLINE, PROGRAMS, build, need, need_root, plumbline, run

ALL = ["--heap", "--heap-interval", "1"]


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ""), ("g++", "-static"), ("g++", "-fcf-protection -ljemalloc"),
    ("g++", "-l:libjemalloc_pic.a"), ("g++", "-ltcmalloc_minimal"),
    ("g++", "-l:libtcmalloc_minimal.a"), ("g++", "-lmimalloc"),
    ("musl-gcc", ""), ("musl-gcc", "-static")], ids=lambda word: word.split()[-1] if word else "")
def test_every_function_counts_once_and_exceptions_still_pass(compiler, flags, tmp_path):
    program = build("heap/family.c", tmp_path, *flags.split(), compiler=compiler)
    # mimalloc, built as C, aborts where the others throw.
    throws = compiler == "g++" and "mimalloc" not in flags
    profile = record(tmp_path, *ALL, "--", program, *["throw"] * throws)
    assert profile.stdout == "caught\n" * throws
    assert_family(profile.path, has_operators=compiler == "g++")
    own = {row["function"] for row in report(profile.path, "--measure", "allocated")["self"]}
    assert {"by_malloc", "by_new" if compiler == "g++" else "grow"} <= own and "malloc" not in own


def test_a_preloaded_allocator_is_found(tmp_path):
    program = build("heap/family.c", tmp_path)
    profile = record(tmp_path, *ALL, "--env", "LD_PRELOAD=libjemalloc.so.2", "--", program)
    assert_family(profile.path)


def test_rust_has_its_own_place(tmp_path):
    need("rustc")
    run("rustc", "-O", "-g", PROGRAMS / "heap/hoard.rs", cwd=tmp_path)
    sites = report(record(tmp_path, "--heap", "./hoard").path)["memory_sites"]
    assert sites[0]["function"] == "hoard::hoard"
    assert (sites[0]["allocated_bytes"], sites[0]["retained_bytes"]) == (6_000_000, 3_000_000)


def test_a_scripts_frames_lead_to_its_allocations(tmp_path):
    (tmp_path / "cache.py").write_text(
        "import time\ndef fill():\n    return bytearray(50 << 20)\n"
        "time.sleep(0.5)\nkept = fill()\nimport os\nos._exit(0)\n")
    profile = record(tmp_path, "--heap", "/usr/bin/python3", "cache.py")
    site = report(profile.path)["memory_sites"][0]
    assert (site["function"], site["line"], site["caller"]) == ("fill", 3, "<module>")
    assert site["retained_bytes"] == pytest.approx(50 * MIB, rel=0.001)


def test_sampling_favours_no_size_of_block(tmp_path, steps):
    profile = record(tmp_path, "--heap", "--heap-interval", "64KiB", steps, input="mix")
    allocated = by_site(profile.path, "allocated")
    # 2,048 samples each have a standard error of 2.2%.
    assert allocated == pytest.approx(dict.fromkeys(["small", "medium", "large"], 128 * MIB),
                                      rel=0.12)
    assert by_site(profile.path, "allocations")["small"] == pytest.approx(128 * MIB / 256, rel=0.12)
    assert not by_site(profile.path, "retained")
    heap = report(profile.path)["summary"]["heap"]
    assert heap["probed_calls"] == pytest.approx(2 * 128 * MIB / 256, rel=0.02)
    assert re.search(r"Probing \d+ calls to allocators cost at least", profile.stderr)


def has_probes(pid):
    """A probe is a private copy of a page of code."""
    text = Path(f"/proc/{pid}/smaps").read_text()
    return re.search(r"r-xp .*libc\.so.*\n(?:(?!Anonymous).*\n)*Anonymous: +(\d+)", text)[1] != "0"


def step(process, word):
    print(word, file=process.stdin, flush=True)
    assert process.stdout.readline() == word + "\n"


def test_a_running_process_is_probed_and_its_neighbour_is_not(tmp_path, steps):
    need_root()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    path = tmp_path / "p.json"
    with subprocess.Popen(steps, **pipes) as target, subprocess.Popen(steps, **pipes) as other:
        step(target, "hold")
        step(other, "hold")
        with subprocess.Popen([PLUMBLINE, "record", "-q", "--heap", "--heap-interval=64KiB", "-p",
                               str(target.pid), "-o", path]) as recorder:
            wait_until(lambda: has_probes(target.pid))
            wait_until(lambda: any("perf_event" in os.readlink(fd) for fd in
                                   Path(f"/proc/{recorder.pid}/fd").iterdir()))
            for word in ["mix", "drop", "leak"]:
                step(target, word)
            step(other, "leak")
            assert not has_probes(other.pid)
            recorder.terminate()
        step(target, "leak")
    assert by_site(path, "retained") == {"leak": 64 * MIB}


def test_a_child_is_probed_by_itself(tmp_path, steps):
    with recording(tmp_path, f"exec {steps}", "--heap", "--heap-interval=64KiB") as recorder:
        for word in ["hold", "fork", "mix", "drop", "leak"]:
            step(recorder, word)
        path = recorder.finish().path
    parent, child = sorted((row for row in report(path)["memory"] if row["process"] == "steps"),
                           key=lambda row: row["pid"])
    assert by_site(path, "retained", "--process", str(parent["pid"]))["hold"] == 64 * MIB
    assert by_site(path, "retained", "--process", str(child["pid"])) == {"leak": 64 * MIB}
    assert report(path)["summary"]["heap"]["late_probings"] >= 1


def test_a_program_without_an_allocator_is_named(tmp_path):
    program = build("heap/family.c", tmp_path, "-static", "-s")
    profile = record(tmp_path, "-q", "--heap", program)
    assert f"found no allocator in {program}" in profile.stderr
    assert "no allocator" not in record(tmp_path, "--heap", "sh", "-c", "ls; true").stderr


def test_a_full_table_is_reported_and_is_no_leak(tmp_path):
    program = build("heap/endless.c", tmp_path)
    profile = record(tmp_path, "--heap", "--buffer-size", "512MiB", program)
    summary = report(profile.path, "--measure", "allocated")["summary"]
    assert summary["heap"]["untracked_blocks"] >= 70000 - 65536
    assert summary["measured_bytes"] == pytest.approx(70000 * MIB, rel=0.001)
    assert "The table of live blocks was full" in profile.stderr
    assert not by_site(profile.path, "retained")


def test_a_full_ring_makes_no_leak_and_little_bias(tmp_path):
    program = build("heap/endless.c", tmp_path)
    profile = record(tmp_path, "--heap", "--buffer-size", "64KiB", "--stack-size", "8KiB", program)
    summary = report(profile.path, "--measure", "allocated")["summary"]
    assert summary["measured_bytes"] + summary["heap"]["lost_bytes"] == pytest.approx(
        70000 * MIB, rel=0.15)
    assert not by_site(profile.path, "retained")


def test_an_interval_of_nothing_is_refused():
    done = plumbline("record", "--heap", "--heap-interval", "0", "true", status=2)
    assert "--heap-interval" in done.stderr
