"""When the machine lets us down, the end is a valid profile that says so, or a clear error."""

import os
import re
import resource
import shutil
import signal

import pytest

from support.profiles import MAIN, Profile, assert_stacks, record, weight_of
from support.running import recording, status_field
from support.tools import PLUMBLINE, build, isolated, need_root, plumbline, run

CHAIN = MAIN + ";outer;middle;leaf"
SMALL_BUFFER = ["--buffer-size", "64KiB", "--stack-size", "16KiB"]
MIB = 1 << 20


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    return build("storm.c", tmp_path_factory.mktemp("storm"))


def assert_valid(profile):
    """Our own reader checks every index and time."""
    plumbline("report", profile.path)


def losses(profile, kind):
    """The total that the profile states, which must be the sum of what it marks."""
    total = profile.facts("Quality")[f"Lost {kind}"]
    assert total == sum(marker["data"][kind] for marker in profile.markers("Lost events"))
    return total


def record_until_it_fits(folder, chain, option, limits, complaint):
    """Under each limit in turn: a clear error or a profile that owns up, and at last a true one."""
    need_root()
    refusals = 0
    for limit in limits:
        done = run("prlimit", f"--{option}={limit}", PLUMBLINE, "record", "--symbols=functions",
                   chain, 0.05, cwd=folder, status=None)
        if done.returncode == 127 and "loading shared libraries" in done.stderr:
            continue
        if done.returncode:
            assert done.returncode == 1 and re.search(complaint, done.stderr), (limit, done.stderr)
            assert not os.listdir(folder)
            refusals += 1
            continue
        profile = Profile(folder / "profile.json.gz")
        assert_valid(profile)
        if weight_of(profile.stacks(), CHAIN):
            assert refusals
            return
        assert re.search(complaint, done.stderr), (limit, done.stderr)
        profile.path.unlink()
    pytest.fail("no limit was enough")


def test_too_few_descriptors(tmp_path, chain):
    record_until_it_fits(tmp_path, chain, "nofile", range(4, 4096, 5), "ulimit -n")


@pytest.mark.unsanitized("the shadow memory exceeds any limit")
def test_too_little_memory(tmp_path, chain):
    record_until_it_fits(tmp_path, chain, "as", range(32 * MIB, 1024 * MIB, 8 * MIB), "memory")


def test_descriptors_that_run_out_midway_cost_only_the_files_mapped_meanwhile(tmp_path, chain):
    shutil.copy(chain, tmp_path / "late")
    script = f"{chain} 0.1; sleep 0.2; echo; read go; ./late 0.2; sleep 0.3; echo; read go"
    with recording(tmp_path, script) as process:
        process.await_line()
        limits = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        process.send_line()
        process.await_line()
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, limits)
        process.send_line()
        profile = process.finish()
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.9)
    assert_stacks(profile.stacks("^late$"), r"^\[incomplete stack: ", share=0.9)
    assert profile.stderr.count("ulimit -n") == 1


@pytest.mark.unsanitized("the sanitizer's allocator reports the failure itself")
def test_memory_that_runs_out_midway_is_an_error_and_spares_the_older_file(tmp_path, storm):
    (tmp_path / "profile.json.gz").write_text("older")
    # The heap has some 20 MiB to spare after the start.
    with recording(tmp_path, f"read go; {storm} 20000", "--no-off-cpu") as process:
        used_kib = int(status_field(process.status(), "VmData").split()[0])
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (used_kib << 10,) * 2)
        assert "out of memory" in process.communicate("\n")[1] and process.returncode == 1
    assert (tmp_path / "profile.json.gz").read_text() == "older"


def test_the_memory_limit_stops_and_saves(tmp_path, storm):
    script = f"until [ -e profile.json.gz ]; do {storm} 200; done"
    profile = record(tmp_path, "--memory-limit", "1MiB", "sh", "-c", script)
    assert profile.facts("Quality")["Stopped early"] == "at the memory limit"
    assert "raise --memory-limit" in profile.stderr and len(profile.threads("storm")) > 100
    assert_valid(profile)


def test_while_we_are_stopped_samples_are_thinned_and_then_lost_and_counted(tmp_path, chain):
    script = f"read go; {chain} 1.5; echo; read go; sleep 0.3; ./after 0.2"
    shutil.copy(chain, tmp_path / "after")
    with recording(tmp_path, script, "--no-off-cpu", "-F", "10000", *SMALL_BUFFER) as process:
        process.send_signal(signal.SIGSTOP)
        process.send_line()
        process.await_line()
        process.send_signal(signal.SIGCONT)
        process.send_line()
        profile = process.finish()
    lost_ms = profile.facts("Quality")["CPU time of lost samples"]
    assert losses(profile, "samples")
    assert re.search(r"Lost: \d+ samples \(.* of CPU", profile.stderr)
    kept = profile.stacks("^chain$").total()
    assert 1400 < lost_ms + kept / 10 < 1900
    assert kept > 3 * profile.threads("^chain$")[0]["samples"]["length"]
    victim, = profile.threads("^chain$")
    marker = max(profile.markers("Lost events"), key=lambda each: each["data"]["samples"])
    assert victim["registerTime"] < marker["startTime"] < victim["unregisterTime"]
    assert_stacks(profile.stacks("^after$"), CHAIN, share=0.9, at_least=20)
    assert_valid(profile)


@pytest.mark.parametrize("age", ["now", "last year"], ids=["copied", "mapped"])
def test_a_file_truncated_under_us_costs_at_most_its_own_names(tmp_path, chain, age):
    run("touch", "-d", age, shutil.copy(chain, tmp_path / "victim"))
    profile = record(tmp_path, "sh", "-c", f"./victim 0.3; sleep 0.2; : > victim; {chain} 0.1")
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.9)
    if age == "now":
        assert_stacks(profile.stacks("^victim$"), CHAIN, share=0.9)
    else:
        assert "victim lacks names or lines: it was overwritten" in profile.stderr
        assert_stacks(profile.stacks("^victim$"), "libc_start_call_main;(0x|fun_)", share=0.9)
    assert_valid(profile)


def test_a_damaged_network_library_fails_only_the_command_that_needs_it(tmp_path):
    script = f"""
        mount --bind /dev/null $(realpath /usr/lib/*/libmicrohttpd.so.12)
        {PLUMBLINE} record -q true
        {PLUMBLINE} open profile.json.gz"""
    done = isolated(script, tmp_path, status=1)
    assert re.search("cannot load .*libmicrohttpd", done.stderr)
    assert_valid(Profile(tmp_path / "profile.json.gz"))


def test_a_fork_storm_leaves_a_track_for_every_child(tmp_path, storm):
    profile = record(tmp_path, storm, 3000, 0.0002)
    assert len(profile.threads()) == 1 + 3000 and losses(profile, "events") == 0
    assert_stacks(profile.stacks(), MAIN + ";child", among="child")


def test_a_fork_storm_that_overflows_the_buffer_is_owned_up_to(tmp_path, storm, chain):
    script = f"read go; {storm} 1500; echo; read go; sleep 0.3; {chain} 0.2"
    with recording(tmp_path, script, *SMALL_BUFFER) as process:
        process.send_signal(signal.SIGSTOP)
        process.send_line()
        process.await_line()
        process.send_signal(signal.SIGCONT)
        process.send_line()
        profile = process.finish()
    assert losses(profile, "events") >= 1500 - len(profile.threads("^storm$")) > 0
    assert all(thread["unregisterTime"] for thread in profile.threads("^storm$"))
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.9, at_least=20)
    assert_valid(profile)
