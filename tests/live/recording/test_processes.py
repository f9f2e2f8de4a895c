"""Processes and threads as they start, fork, exec, rename, load libraries and exit."""

import re
import shutil
from collections import Counter
from itertools import accumulate

import pytest

from support.client import opened
from support.profiles import MAIN, THREAD, Profile, assert_stacks, record, weight_of
from support.tools import build, isolated

CHAIN = MAIN + ";outer;middle;leaf"


def cpu_ms(thread):
    return sum(thread["samples"]["threadCPUDelta"][1:]) / 1e6


@pytest.mark.parametrize("flags", [
    [], ["-no-pie"], ["-static"], ["-static-pie"], ["-fuse-ld=lld"], ["-Wl,--build-id=none"],
    ["-Wl,-z,noseparate-code"],
    ["-no-pie", "-ffunction-sections", "-Wl,--section-start=.fini=0x8000000"],
    ["-fuse-ld=lld", "-Wl,--section-start=.text=0x900000"],
], ids=" ".join)
def test_every_linker_layout_gives_true_stacks(tmp_path, flags):
    profile = record(tmp_path, build("chain.c", tmp_path, *flags), 0.2)
    assert_stacks(profile.stacks(), CHAIN, share=0.97)


def test_the_client_shows_processes_from_before_and_during_a_recording(tmp_path, chain):
    for name in ("early", "late", "idle"):
        shutil.copy(chain, tmp_path / name)
    isolated("""
        ./early 1000 & early=$!
        sleep 1000 & idle=$!
        $PLUMBLINE record -a -o all.json.gz -- sh -c './late 0.4; ./late 0.2'
        kill $early $idle""", tmp_path)
    profile = Profile(tmp_path / "all.json.gz")
    early, = profile.threads("^early$")
    assert early["processStartupTime"] <= profile.meta["profilingStartTime"]
    assert early["processShutdownTime"] is None
    assert [round(cpu_ms(late), -2) for late in profile.threads("^late$")] == [400, 200]
    with opened(profile.path) as client:
        listed = [thread for process in client.json("profile", "info", "--all")["processes"]
                  for thread in process["threads"]]
        assert {"early", "late", "sleep", "bash", "plumbline"} <= {each["name"] for each in listed}
        late = sorted(each["cpuMs"] for each in listed if each["name"] == "late")
        assert late == [pytest.approx(200, abs=20), pytest.approx(400, abs=20)]
        for name in ("early", "late"):
            handle = next(each["threadHandle"] for each in listed if each["name"] == name)
            tree = client.text("thread", "samples-top-down", "--thread", handle)
            assert re.search(r"_start.*\bmain\b.*outer.*middle.*leaf", tree, re.DOTALL), tree


def test_processes_of_two_milliseconds_have_tracks_stacks_and_cpu_time(tmp_path, chain):
    profile = record(tmp_path, "sh", "-c", f"for i in $(seq 200); do {chain} 0.002; done")
    tracks = profile.threads("^chain$")
    assert len(tracks) == 200
    assert_stacks(profile.stacks("^chain$"), CHAIN, among="leaf", at_least=200)
    assert sum(cpu_ms(track) >= 2 for track in tracks) >= 190
    assert len(profile.markers("Process exit", "^chain$")) == 200
    assert {profile.strings[marker["data"]["command"]]
            for marker in profile.markers("Process start", "^chain$")} == {f"{chain} 0.002"}
    # A fork has a track of its own only if it was sampled before its exec. Now and then, that
    # sample is taken back, as the kernel charged its time to another thread.
    forks = profile.threads("^sh$")[1:]
    assert sum(not any(fork["samples"]["weight"]) for fork in forks) <= 20


def test_a_library_at_the_address_of_another_gets_its_own_names_and_rules(tmp_path):
    first, second = (
        build("plugin.c", tmp_path, "-shared", "-fPIC", f"-DWORK={name}_work",
              f"-DFRAME_BYTES={size}", name=f"{name}.so")
        for name, size in (("first", 200), ("second", 600)))
    profile = record(tmp_path, build("plugin_host.c", tmp_path), first, second)
    assert_stacks(profile.stacks(), MAIN + r";host_(\w+);run_plugin;plugin_entry;\1_work",
                  among="(first|second)_work", share=1)


def test_a_fork_from_a_thread_keeps_its_parents_code(tmp_path, threads):
    profile = record(tmp_path, threads, "fork")
    assert_stacks(profile.stacks(), THREAD + ";fork_from_thread;forked_work", among="forked_work")
    assert len({thread["pid"] for thread in profile.threads()}) == 2
    statuses = {profile.strings[each["data"]["status"]] for each in profile.markers("Process exit")}
    assert statuses == {"exit status 0", "exit status 7"}


def test_an_exec_from_a_thread_starts_a_new_track(tmp_path, threads, chain):
    profile = record(tmp_path, threads, "exec", chain, 0.2)
    assert_stacks(profile.stacks("^threads$"), THREAD + ";exec_from_thread", share=0.9)
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.97)
    (old, _), (new,) = profile.threads("^threads$"), profile.threads("^chain$")
    assert new["pid"] == old["pid"] + ".1" and new["isMainThread"]
    assert cpu_ms(new) == pytest.approx(200, abs=20)


def test_a_process_goes_on_after_its_main_thread_exits(tmp_path, threads):
    profile = record(tmp_path, threads, "main-exits", 0.3)
    assert_stacks(profile.stacks(), THREAD + ";outlive_main", share=0.95)
    main, other = sorted(profile.threads(), key=lambda thread: not thread["isMainThread"])
    assert main["unregisterTime"] + 200 < other["unregisterTime"] == main["processShutdownTime"]


def test_attaching_works_after_the_main_thread_has_exited(tmp_path, threads):
    isolated(f"""
        {threads} main-exits 1000 & pid=$!
        until grep -q zombie /proc/$pid/status; do sleep 0.01; done
        $PLUMBLINE record -p $pid -d 0.5 -o out.json
        kill $pid""", tmp_path)
    assert_stacks(Profile(tmp_path / "out.json").stacks(), THREAD + ";outlive_main")


def test_a_reused_pid_is_another_process(tmp_path, chain, threads):
    # The counter that is set belongs to the test's own PID namespace.
    next_is_500 = "echo 499 > /proc/sys/kernel/ns_last_pid"
    profile = record(tmp_path, "sh", "-c",
                     f"{next_is_500}; {chain} 0.1; {next_is_500}; {threads} main-exits 0.1; true")
    pids = {thread["processName"]: thread["pid"] for thread in profile.threads()}
    assert pids["chain"] != pids["threads"]
    assert pids["chain"].split(".")[0] == pids["threads"].split(".")[0] == "500"
    assert_stacks(profile.stacks("^chain$"), CHAIN, share=0.95)
    assert weight_of(profile.stacks("^threads$"), "leaf") == 0


def test_odd_thread_names_stay_text(tmp_path, threads):
    names = ["a) R (b", 'say "hi"\\', "two\nlines", "fourteen bytes\udcc3"]
    profile = record(tmp_path, threads, "names", *names)
    found = [thread["name"] for thread in profile.threads() if not thread["isMainThread"]]
    assert found == [*names[:3], "fourteen bytes\ufffd"]
    with opened(profile.path) as client:
        assert "a) R (b" in client.text("profile", "info", "--all")


def test_a_process_is_named_as_invoked_even_past_the_kernels_limit(tmp_path, chain):
    name = "a-name-of-more-than-fifteen-bytes"
    for each in (name, name + "-too"):
        (tmp_path / each).symlink_to(chain)
    isolated(f"""
        ./{name} 1000 & pid=$!
        $PLUMBLINE record -a -o out.json -- ./{name}-too 0.1
        kill $pid""", tmp_path)
    tracks = Profile(tmp_path / "out.json").threads()
    names = {(each["processName"], each["name"]) for each in tracks}
    assert {(name, name), (name + "-too", name + "-too")} <= names


def test_kernel_frames_sit_below_the_call_that_entered_them(tmp_path):
    profile = record(tmp_path, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000")
    assert_stacks(profile.stacks(kernel=True), r"libc_start.*read;.*;vfs_read(;|$)",
                  among="vfs_read")


def test_samples_do_not_keep_step_with_the_schedulers_tick(tmp_path, chain):
    thread, = record(tmp_path, "--no-off-cpu", chain, 0.7).threads("^chain$")
    times_ms = list(accumulate(thread["samples"]["timeDeltas"]))
    quarters = Counter(int(time % 1 * 4) for time in times_ms)
    assert min(quarters[quarter] for quarter in range(4)) > len(times_ms) / 10
