"""Sampling events with -e and --tracepoint, and the counters of energy."""

import re
import resource
from collections import Counter

import pytest

from support.client import opened
from support.daemon import eventually, own_server
from support.profiles import MAIN, Profile, assert_stacks, record, weight_of
from support.reports import measured_stacks, report
from support.tools import PLUMBLINE, PROGRAMS, build, isolated, need_root, run

FAULTS = {"touch_first": 500, "touch_many": 76800, "touch_few": 25600}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return build("events.c", tmp_path_factory.mktemp("events"))


def faults_by_the_kernel(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    run(*command)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before


def assert_true_shares(stacks):
    # A stratum of a few hundred faults holds both functions, so the error is about 800.
    for function, count in FAULTS.items():
        assert weight_of(stacks, rf"{MAIN};{function}\b") == pytest.approx(
            count, abs=min(count / 5, 5000)), function


def test_page_faults_add_up_and_go_to_their_functions(tmp_path, events):
    profile = record(tmp_path, "-e", "page-faults, major-faults", "-e", "page-faults", events,
                     "faults")
    stacks = measured_stacks(profile.path, "page-faults")
    assert_true_shares(stacks)
    assert stacks.total() == pytest.approx(faults_by_the_kernel(events, "faults"), rel=0.02)
    summary = report(profile.path, "--measure", "page-faults")["summary"]
    assert summary["samples"] < stacks.total() / 10
    assert summary["measures"] == ["cpu", "waiting", "wall", "page-faults", "major-faults"]
    assert re.search(r"Also recorded.*page-faults \(10\d{4}\)", profile.stderr)


@pytest.mark.parametrize("option", ["-e", "--tracepoint"])
def test_a_frequent_tracepoint_is_sampled_without_bias(tmp_path, events, option):
    name = "syscalls:sys_enter_munmap"
    profile = record(tmp_path, option, name, events, "calls")
    stacks = measured_stacks(profile.path, name)
    shares = [weight_of(stacks, f"{MAIN};{function};") for function in ("call_first", "call_often")]
    assert shares == pytest.approx([2000, 38000], abs=200)
    assert bool(profile.markers(name)) == (option == "--tracepoint")


def test_context_switches_have_user_and_kernel_stacks(tmp_path, events):
    stacks = measured_stacks(record(tmp_path, "-e", "cs", events, "naps").path, "cs")
    assert weight_of(stacks, MAIN + ";nap;usleep;.*do_nanosleep") == pytest.approx(200, abs=10)


def test_an_event_that_interrupts_has_its_stack_copied_afterwards(tmp_path):
    """The task clock takes a hardware counter's way, on machines that have none too."""
    profile = record(tmp_path, "-e", "task-clock", "/usr/bin/python3", "-c", """if True:
        import time
        def work():
            while time.process_time() < 0.5: sum(range(1000))
        work()""")
    stacks = measured_stacks(profile.path, "task-clock")
    assert_stacks(stacks, r"^_start;.*;work;", among="builtin_sum|;work;", at_least=200e6)
    assert stacks.total() / 1e6 == pytest.approx(report(profile.path)["summary"]["cpu_ms"], rel=0.3)
    assert weight_of(stacks, "incomplete") < stacks.total() / 50


def test_a_system_calls_numbers_have_signs_and_its_paths_are_text(tmp_path):
    (tmp_path / "é 1").touch()
    profile = record(tmp_path, "--tracepoint", "syscalls:sys_enter_renameat2", "--tracepoint",
                     "syscalls:sys_exit_renameat2", "mv", "é 1", "absent/2", status=1)
    texts = [profile.strings[profile.markers(f"syscalls:sys_{side}_renameat2")[0]["data"]["text"]]
             for side in ("enter", "exit")]
    assert texts == ["olddfd=-100 oldname=é 1 newdfd=-100 newname=absent/2 flags=1", "ret=-2"]


@pytest.mark.parametrize("name, words", [
    ("page-fault", "cannot sample page-fault: .*this machine has page-faults, minor-faults"),
    ("cycles:pp", "precise sampling is not offered"),
    ("sched:absent", "has no such tracepoint"),
    ("cpu/event=0x3c/", "is not an event's name"),
    (",", "empty"),
    (",".join(f"r{number}" for number in range(17)), "at most 16"),
])
def test_a_bad_event_is_refused_before_the_command_runs(tmp_path, name, words):
    need_root()
    done = run(PLUMBLINE, "record", "-e", name, "touch", "ran", cwd=tmp_path, status=2)
    assert re.search(words, done.stderr) and not list(tmp_path.iterdir())


def test_the_daemon_keeps_page_faults_in_its_windows(tmp_path, events):
    with own_server(tmp_path) as server:
        server.start(rest="sampling: {rate: 200, events: [page-faults]}")
        server.spawn(events, "faults").wait()
        count = len(server.windows())
        eventually(lambda: len(server.windows()) > count + 1)
        stacks = measured_stacks(server.extract("-p", "events").path, "page-faults")
    assert weight_of(stacks, MAIN + ";touch_") == pytest.approx(sum(FAULTS.values()), rel=0.1)


HIDE_COUNTERS = "mount -t tmpfs none /sys/class\n"


def test_power_is_a_track_that_is_cut_and_merged_like_others(tmp_path):
    isolated(HIDE_COUNTERS + f"""
        /usr/bin/python3 {PROGRAMS}/energy_counter.py /sys/class/powercap &
        until [ -e counting ]; do sleep 0.05; done
        $PLUMBLINE record --power -o p.json -- sleep 1.5 &
        $PLUMBLINE daemon --power -F 1000 -d 2s --window 500ms --store store --control-socket c
        wait $!
        $PLUMBLINE extract --store store -o windows.json""", tmp_path)
    for file, *options in (["p.json"], ["p.json", "--from", "500ms"], ["windows.json"]):
        watts = {row["zone"]: row["watts"] for row in report(tmp_path / file, *options)["energy"]}
        assert watts == pytest.approx({"package-0": 50, "package-0 dram": 5}, rel=0.25)
    counters = Profile(tmp_path / "p.json").json["counters"]
    assert Counter(counter["category"] for counter in counters)["power"] == 2
    with opened(tmp_path / "p.json") as client:
        assert "Power" in str(client.json("counter", "list"))


def test_power_is_refused_without_energy_counters(tmp_path):
    done = isolated(HIDE_COUNTERS + "$PLUMBLINE record --power true", tmp_path, status=2)
    assert "needs energy counters" in done.stderr
