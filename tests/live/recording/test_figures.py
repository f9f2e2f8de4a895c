"""Times, states and counts, against the kernel's own account."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.profiles import Profile, record, rows, weight_of
from support.tools import build, isolated, need, plumbline


@pytest.fixture(scope="module")
def charged(tmp_path_factory):
    return build("charged.c", tmp_path_factory.mktemp("charged"))


def sampled_ms(profile, thread, pattern=""):
    return weight_of(profile.stacks(f"^{thread}$", kernel=True), pattern) * profile.meta["interval"]


def stated_ms(profile, name):
    """What the profile says that the kernel counted beyond the samples of these processes."""
    facts = profile.facts("Quality")
    return (facts.get(f"CPU time without samples: {name}", 0)
            - facts.get(f"Sampled time that the kernel did not count: {name}", 0))


def stolen_ms():
    """What a hypervisor has taken from the CPUs so far. Samples count its short spells."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10


def copies(program, folder, *names):
    for name in names:
        shutil.copy(program, folder / name)


def test_thinned_deep_stacks_keep_their_time_and_take_none_from_shallow_ones(tmp_path, charged):
    profile = record(tmp_path, "-F", 10000, "--no-off-cpu", charged, "alternate", 2)
    shallow_ms, deep_ms = map(float, profile.stdout.split())
    assert sampled_ms(profile, "charged", ";deep") == pytest.approx(deep_ms, rel=0.12)
    assert sampled_ms(profile, "charged", ";shallow") == pytest.approx(shallow_ms, rel=0.12)
    thread, = profile.threads("^charged$")
    taken = sum(";deep" in profile.folded(row["stack"]) for row in rows(thread["samples"]))
    assert 20 < taken < deep_ms * 10 / 4
    assert "Lost: nothing" in profile.stderr


def test_ticks_that_the_timer_skips_still_count(tmp_path, chain):
    with open("/proc/sys/kernel/perf_event_max_sample_rate") as limit:
        rate = min(int(limit.read()), 50000)
    profile = record(tmp_path, "-F", rate, "--no-off-cpu", chain, 0.3)
    total_ms = sampled_ms(profile, "chain") + stated_ms(profile, "chain")
    assert total_ms == pytest.approx(300, rel=0.05)
    assert sampled_ms(profile, "chain") > 270


def test_a_preempted_loop_and_its_preemptor_agree_with_the_kernel_or_say_how_far(tmp_path, charged):
    copies(charged, tmp_path, "mapper", "fidget")
    before_ms = stolen_ms()
    profile = record(tmp_path, "-F", 4000, "taskset", "-c", 0, "sh", "-c",
                     "./mapper map 1 > mapper.ms & ./fidget fidget 0.7 > fidget.ms; wait")
    mapper_ms, fidget_ms = (float((tmp_path / f"{name}.ms").read_text())
                            for name in ("mapper", "fidget"))
    # Other programs that wake on its CPU move time too, and then the profile says so.
    excess_ms = sampled_ms(profile, "mapper") - mapper_ms
    assert -60 < excess_ms + stated_ms(profile, "mapper") < 60 + stolen_ms() - before_ms
    assert excess_ms < 80 + stolen_ms() - before_ms
    missing_ms = stated_ms(profile, "fidget")
    assert sampled_ms(profile, "fidget") + missing_ms == pytest.approx(fidget_ms, rel=0.09)
    assert bool(missing_ms) == bool(re.search("The kernel counted .* in fidget", profile.stderr))
    summary = json.loads(plumbline("report", "--json", profile.path).stdout)["summary"]
    assert summary["unsampled_ms"] >= missing_ms - 0.01


def test_short_processes_are_not_said_to_lack_samples(tmp_path, chain):
    profile = record(tmp_path, "sh", "-c", f"for i in $(seq 200); do {chain} 0.002; done")
    kernel_ms = sum(sum(thread["samples"]["threadCPUDelta"][1:])
                    for thread in profile.threads("^chain$")) / 1e6
    assert sampled_ms(profile, "chain") == pytest.approx(kernel_ms, rel=0.15)
    assert stated_ms(profile, "chain") <= 0


def test_threads_that_start_while_we_attach_and_then_sleep_are_asleep(tmp_path, charged):
    isolated(f"""
        {charged} sleepers 0.3 & pid=$!
        $PLUMBLINE record -p $pid -d 1.5 -o out.json
        cat /proc/$pid/task/*/schedstat > schedstat""", tmp_path)
    kernel_ms = sum(int(line.split()[1])
                    for line in (tmp_path / "schedstat").read_text().splitlines()) / 1e6
    stacks = Profile(tmp_path / "out.json").stacks(idle=True)
    assert weight_of(stacks, r"doze.*\[sleeping\]$") > 100_000
    assert weight_of(stacks, r"\[waiting for CPU\]$") < 1.5 * kernel_ms + 500


def test_a_process_that_execs_is_counted_once(tmp_path):
    work = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"
    profile = record(tmp_path, "sh", "-c", f"({work}; exec sh -c '{work}'); exec true")
    assert len(profile.threads()) == 4
    assert "from 2 threads of 2 processes" in profile.stderr


def test_a_soft_interrupt_is_not_blamed_on_the_thread_that_let_it_run(tmp_path, charged):
    copies(charged, tmp_path, "flooder", "sleeper")
    profile = record(tmp_path, "taskset", "-c", 0, "sh", "-c",
                     "./flooder flood 1 & ./sleeper time-out 1; wait")
    wakers = [profile.strings[each["data"]["waker"]]
              for each in profile.markers("Wakeup", "sleeper")]
    assert wakers.count("interrupt") > 20 and "flooder" not in wakers


def test_a_running_redis_has_its_own_name_and_is_woken_by_its_client(tmp_path):
    need("redis-server", "redis-benchmark", "ip")
    isolated("""unshare --net sh -ec '
        ip link set lo up
        redis-server --bind 127.0.0.1 --save "" > log & pid=$!
        until grep -q Ready log; do sleep 0.02; done
        redis-benchmark -c 1 -l -t get > /dev/null & client=$!
        $PLUMBLINE record -p $pid -p $client -d 0.5 -o out.json'""", tmp_path)
    profile = Profile(tmp_path / "out.json")
    assert {thread["processName"] for thread in profile.threads()} == {
        "redis-server", "redis-benchmark"}
    wakers = [profile.strings[marker["data"]["waker"]]
              for marker in profile.markers("Wakeup", "redis-server")]
    assert wakers.count("redis-benchmark") > 20
