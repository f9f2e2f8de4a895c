"""Events and stalls on every kernel, and a hardware counter where QEMU emulates one."""

import pytest

from support.guest import Job
from support.profiles import assert_stacks, weight_of
from support.programs import Program
from support.reports import measured_stacks, report
from support.stack_cases import MAIN

EVENTS = (Program("events", "events.c"),)
SOFTWARE = Job("""
    $PLUMBLINE record -F 250 -e page-faults,task-clock --responsiveness \\
        --tracepoint syscalls:sys_enter_execve -- sh -c './events faults 10; ./events epoll'""",
               EVENTS)


@pytest.mark.guest(SOFTWARE)
def test_software_events_have_their_stacks(folder):
    faults = measured_stacks(folder / "profile.json.gz", "page-faults")
    assert weight_of(faults, MAIN + "touch_") == pytest.approx(1780, rel=0.2)
    assert weight_of(measured_stacks(folder / "profile.json.gz", "task-clock"),
                     MAIN + "run_loop;slow_handler;compute") > 20e6


@pytest.mark.guest(SOFTWARE)
def test_a_stall_is_found(folder):
    stalls = report(folder / "profile.json.gz")["stalls"]
    assert [row for row in stalls if "blocking_handler" in (row["stack"] or "")]


@pytest.mark.guest(Job("$PLUMBLINE record -F 100 -e cycles -- ./events compute 2000", EVENTS),
                   arch="aarch64")
def test_cycles_are_sampled_at_their_true_period(folder):
    """QEMU counts a cycle in each nanosecond."""
    stacks = measured_stacks(folder / "profile.json.gz", "cycles")
    assert_stacks(stacks, MAIN + "compute", among="compute")
    assert weight_of(stacks, MAIN + "compute") == pytest.approx(2e9, rel=0.3)


@pytest.mark.guest(Job("! $PLUMBLINE record -e cycles true"), arch="x86_64")
def test_a_counter_that_the_machine_lacks_is_refused_with_those_that_it_has(folder):
    output = (folder / "output").read_text()
    assert "no CPU has a counter for it" in output and "has page-faults, minor-faults" in output
