"""Each way of recording loads its BPF programs, and works, on every architecture and kernel."""

import pytest

from support.guest import Job
from support.profiles import Profile, assert_stacks, weight_of
from support.programs import Program
from support.stack_cases import MAIN, PLAIN, THREAD

WANTED, OTHER = Program("wanted", "chain.c"), Program("other", "chain.c")
WAITS = Program("waits", "waits.c")


def beside_another(options, preparation=""):
    return pytest.mark.guest(Job(f"""
        ./other 1000 & other=$!
        ./wanted 1000 & wanted=$!
        trap 'kill $wanted $other' EXIT
        {preparation}
        $PLUMBLINE record -F 250 -d 2 {options}""", (WANTED, OTHER)))


IN_CGROUP = "mkdir /sys/fs/cgroup/wanted; echo $wanted > /sys/fs/cgroup/wanted/cgroup.procs"


@pytest.mark.parametrize("expected", [
    pytest.param({"wanted", "other"}, id="all", marks=beside_another("-a")),
    pytest.param({"wanted"}, id="pid", marks=beside_another("-p $wanted")),
    pytest.param({"wanted"}, id="name", marks=beside_another("--name 'want*'")),
    pytest.param({"wanted"}, id="cgroup",
                 marks=beside_another("--cgroup /sys/fs/cgroup/wanted", IN_CGROUP)),
])
def test_targets_are_recorded_and_others_are_not(expected, folder):
    profile = Profile(folder / "profile.json.gz")
    assert {thread["name"] for thread in profile.threads("^(wanted|other)$")} == expected
    for name in expected:
        assert_stacks(profile.stacks(f"^{name}$"), PLAIN, among="leaf", at_least=5)


WAITING = Job("""
    ./waits deadlock & stuck=$!
    trap 'kill $stuck' EXIT
    until grep -qs right /proc/$stuck/task/*/comm; do sleep 0.1; done
    sleep 0.5
    $PLUMBLINE record -p $stuck -F 250 -- ./waits duty 20""", (WAITS,))


@pytest.mark.guest(WAITING)
def test_a_sleep_has_its_user_and_kernel_stack(folder):
    stacks = Profile(folder / "profile.json.gz").stacks("^waits$", idle=True, kernel=True)
    assert weight_of(stacks, MAIN + r"(duty;)?rest;usleep;.*do_nanosleep.*\[sleeping\]$") >= 100


@pytest.mark.guest(WAITING)
def test_a_thread_that_was_already_asleep_has_its_stack(folder):
    stacks = Profile(folder / "profile.json.gz").stacks("^left$", idle=True, kernel=True)
    assert_stacks(stacks, THREAD + r"left;.*mutex_lock.*futex.*\[sleeping\]$", share=1)


# Under emulation, opening the perf events again takes seconds.
@pytest.mark.guest(Job("""
    $PLUMBLINE record -F 250 -- sh -ec '
        echo 0 > /sys/devices/system/cpu/cpu1/online
        sleep 0.5
        echo 1 > /sys/devices/system/cpu/cpu1/online
        taskset -c 1 ./wanted 12'""", (WANTED,)), arch="x86_64")
def test_a_cpu_that_goes_offline_and_back_is_sampled_again(folder):
    assert_stacks(Profile(folder / "profile.json.gz").stacks("^wanted$"), PLAIN, among="leaf",
                  at_least=5)
