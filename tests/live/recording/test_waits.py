"""Off-CPU samples, scheduling markers and counters."""

import itertools
import re
import signal

import pytest

from support.client import opened
from support.profiles import MAIN, THREAD, Profile, record, rows, weight_of
from support.running import recording
from support.tools import isolated, need

MIB = 1 << 20


def attached(folder, command, options="-d 0.5"):
    """Record a program from the moment at which it says that it is ready."""
    isolated(f"""
        mkfifo said; {command} > said & pid=$!
        read -r < said
        switches() {{ cat /proc/$pid/task/*/status | grep ctxt_switches; }}
        sleep 0.1; switches > before
        $PLUMBLINE record -p $pid -o out.json {options}
        switches > after""", folder)
    return Profile(folder / "out.json")


def assert_accounts_for_life(profile, thread):
    weight = sum(row["weight"] for row in rows(thread["samples"]))
    life_ms = thread["unregisterTime"] - thread["registerTime"]
    assert weight == pytest.approx(life_ms, rel=0.1, abs=10)


def test_computing_and_resting_add_up_to_the_threads_life(tmp_path, waits):
    profile = record(tmp_path, waits, "duty", 40)
    rested_ms = 1000 * float(profile.stdout)
    assert weight_of(profile.stacks(), "compute") == pytest.approx(400, rel=0.1)
    assert weight_of(profile.stacks(idle=True), MAIN + ".*;rest;usleep;") == pytest.approx(
        rested_ms, rel=0.03)
    assert weight_of(profile.stacks(idle=True, kernel=True),
                     r"nanosleep;.*;_*schedule;\[sleeping\]$") == pytest.approx(1200, rel=0.1)
    assert_accounts_for_life(profile, profile.threads()[0])

    memory, = (each for each in profile.json["counters"] if each["category"] == "Memory")
    levels = list(itertools.accumulate(memory["samples"]["count"]))
    assert max(levels) - levels[1] == pytest.approx(40 * MIB, rel=0.1)
    with opened(profile.path) as client:
        assert "[sleeping]" not in client.text("thread", "samples")
        assert "[sleeping]" in client.text("thread", "samples", "--include-idle")
        assert re.search(r"Blocked\s+4\d\b", client.text("thread", "markers"))
        assert "Memory" in client.text("counter", "list")


def test_markers_tile_a_threads_life_without_overlap(tmp_path, waits):
    profile = record(tmp_path, waits, "duty", 10)
    spells = sorted((marker["startTime"], marker["endTime"])
                    for name in ("Awake", "Runnable", "Blocked")
                    for marker in profile.markers(name))
    assert len(spells) >= 30
    for (_, end), (start, _) in itertools.pairwise(spells):
        assert start == pytest.approx(end, abs=0.001)


def test_a_deadlock_from_before_the_recording_shows_both_stacks_unwoken(tmp_path, waits):
    profile = attached(tmp_path, f"{waits} deadlock")
    for name in ("left", "right"):
        (stack, weight), = profile.stacks(name, idle=True, kernel=True).items()
        assert re.search(THREAD + rf";{name};.*mutex_lock.*futex.*\[sleeping\]$", stack)
        assert weight >= 490 and profile.threads(name)[0]["samples"]["length"] <= 3
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()
    with opened(profile.path) as client:
        assert "mutex_lock" in client.text("thread", "samples-top-down", "--include-idle",
                                           "--thread", "t-1")


def test_thousands_of_sleeping_threads_all_get_stacks_through_a_small_buffer(tmp_path, waits):
    profile = attached(tmp_path, f"{waits} sleepers 3000",
                       "-d 0.2 --buffer-size 1MiB --stack-size 64KiB")
    stacks = [profile.folded(thread["samples"]["stack"][-1]) for thread in profile.threads()]
    assert sum(bool(re.search(THREAD + ";doze;.*pause", stack)) for stack in stacks) == 3000


def test_a_wakeup_names_the_waker_and_its_stack(tmp_path, waits):
    profile = record(tmp_path, waits, "ask", 50, 2000)
    client, = profile.threads("^waits$")
    wakeups = [marker["data"] for marker in profile.markers("Wakeup", "^server$")]
    by_write = [each for each in wakeups if re.search(
        MAIN + ";ask;.*write;.*pipe_write", profile.folded(each["cause"]["stack"], kernel=True))]
    assert len(by_write) >= 40
    assert {(profile.strings[each["waker"]], each["wakerTid"]) for each in by_write} == {
        ("waits", client["tid"])}


def test_a_timer_is_not_blamed_on_the_thread_that_it_interrupted(tmp_path, waits, chain):
    profile = record(tmp_path, "taskset", "-c", "0", "sh", "-c",
                     f"{chain} 0.6 & {waits} duty 10; wait")
    wakers = [profile.strings[each["data"]["waker"]] for each in profile.markers("Wakeup", "waits")]
    assert wakers.count("interrupt") >= 8 and "chain" not in wakers
    assert weight_of(profile.stacks("chain", idle=True), r"leaf.*\[waiting for CPU\]$") > 30


def test_waiting_for_a_disk_is_told_from_sleeping(tmp_path_factory):
    profile = record(tmp_path_factory.mktemp("io"), "dd", "if=/dev/zero", "of=data", "bs=4k",
                     "count=1000", "oflag=direct")
    assert weight_of(profile.stacks(idle=True), r"write;\[waiting for I/O\]$") > 0


def test_in_a_storm_many_short_sleeps_weigh_as_much_as_they_last(tmp_path, waits):
    profile = record(tmp_path, waits, "mixed", 30)
    short_ms, long_ms = (1000 * float(word) for word in profile.stdout.split())
    stacks = profile.stacks(idle=True) + profile.stacks()
    assert weight_of(stacks, "short_nap") == pytest.approx(short_ms, rel=0.15)
    assert weight_of(stacks, "long_nap") == pytest.approx(long_ms, rel=0.05)
    assert profile.facts("Quality")["Waits without markers"] > 5000
    assert_accounts_for_life(profile, profile.threads()[0])


def test_waits_that_find_the_buffer_half_full_keep_their_time(tmp_path, waits):
    script = f"read go; {waits} ask 100 3000; echo; read go || true"
    with recording(tmp_path, script, "--buffer-size", "256KiB", "--stack-size", "16KiB") as process:
        process.send_signal(signal.SIGSTOP)
        process.send_line()
        process.await_line()
        process.send_signal(signal.SIGCONT)
        profile = process.finish()
    assert weight_of(profile.stacks("^server$", idle=True), r"^\[incomplete") > 30
    assert_accounts_for_life(profile, *profile.threads("^server$"))


def test_a_storm_keeps_totals_and_cpu_samples_but_few_markers(tmp_path, waits):
    profile = record(tmp_path, "taskset", "-c", "0", waits, "ask", 200000)
    assert profile.facts("Quality")["Lost samples"] == 0
    for thread in profile.threads("^(waits|server)$"):
        assert_accounts_for_life(profile, thread)
        assert thread["markers"]["length"] < 20000


def test_the_cost_of_capturing_a_wait_is_not_multiplied_by_its_weight(tmp_path, waits):
    def share_of_life():
        profile = record(tmp_path, "taskset", "-c", "0", waits, "ask", 200000)
        threads = profile.threads("^(waits|server)$")
        return (sum(sum(thread["samples"]["weight"]) for thread in threads) /
                sum(thread["unregisterTime"] - thread["registerTime"] for thread in threads))
    # By chance, a wait that a neighbour made longer may be the one that stands for many.
    assert any(0.9 < share_of_life() < 1.025 for _ in range(4))


def test_a_thread_that_stops_for_good_after_a_storm_has_its_stack(tmp_path, waits):
    isolated(f"""
        mkfifo said
        $PLUMBLINE record -o out.json -- {waits} storm-then-stop 20000 > said & pid=$!
        read -r < said; sleep 0.5; kill -TERM $pid; wait $pid || true""", tmp_path)
    stacks = Profile(tmp_path / "out.json").stacks("server", idle=True)
    assert weight_of(stacks, THREAD + r";serve;.*read;\[sleeping\]$") > 550


def test_redis_waits_in_epoll_and_is_woken_by_its_client(tmp_path):
    need("redis-server", "redis-benchmark")
    profile = record(tmp_path, "sh", "-c", """
        redis-server --port 0 --unixsocket socket --save '' > /dev/null &
        until [ -S socket ]; do sleep 0.02; done
        redis-benchmark -s socket -c 1 -n 5000 -t get > /dev/null; kill $!; wait""")
    assert weight_of(profile.stacks("redis-server", idle=True), r"aeMain.*epoll_wait;\[sleep") > 10
    wakers = [profile.strings[marker["data"]["waker"]]
              for marker in profile.markers("Wakeup", "redis-server")]
    assert wakers.count("redis-benchmark") > 20


def test_without_off_cpu_there_are_no_waits(tmp_path, waits):
    profile = record(tmp_path, "--no-off-cpu", waits, "duty", 5)
    assert profile.stacks().total() > 20
    assert not profile.stacks(idle=True) and not profile.markers("Blocked")


def test_cpu_tracks_show_who_ran_where(tmp_path, chain):
    profile = record(tmp_path, "--per-cpu", "taskset", "-c", "0", chain, 0.2)
    # A CPU's track also has the time that the kernel did not charge to the thread.
    assert weight_of(profile.stacks("^CPU 0$"), r"^chain \(\d+\);_start;.*leaf") >= weight_of(
        profile.stacks("^chain$"), "leaf") > 100


def test_merging_by_name_makes_one_track_of_many_processes(tmp_path, chain):
    profile = record(tmp_path, "--merge-by-name", "sh", "-c",
                     f"for i in $(seq 20); do {chain} 0.01; done")
    assert len(profile.threads("^chain$")) == 1
    assert weight_of(profile.stacks("^chain$"), "leaf") == pytest.approx(200, rel=0.25)
