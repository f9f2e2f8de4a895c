"""The kernel's rings: several of them give one order, and a full one is owned up to."""

import os
import signal

import pytest

from support.profiles import MAIN, assert_stacks, record, weight_of
from support.running import recording
from support.tools import build, plumbline


@pytest.mark.parametrize("readers", [2, 3, 16])
def test_processes_that_move_between_rings_keep_their_stacks_and_waits(tmp_path, chain, readers):
    """Each process is born on one CPU, and runs its programs on others in turn."""
    cpus = sorted(os.sched_getaffinity(0))
    hop = f"taskset -c {cpus[0]} taskset -c {cpus[-1]}"
    script = f"for i in $(seq 20); do {hop} {chain} 0.01; {hop} sleep 0.03; done"
    profile = record(tmp_path, "--readers", readers, "--stack-size", "64KiB", "sh", "-c", script)
    assert len(profile.threads("^chain$")) == len(profile.threads("^sleep$")) == 20
    assert_stacks(profile.stacks("^chain$"), MAIN + ";outer;middle;leaf", among="leaf",
                  at_least=100)
    assert weight_of(profile.stacks("^sleep$", idle=True), r"nanosleep.*\[sleeping\]") > 20 * 25
    assert profile.facts("Quality")["Lost samples"] == 0


def test_too_many_readers_is_a_clear_error():
    assert "16" in plumbline("record", "--readers", 17, "true", status=2).stderr


def test_mappings_lost_with_no_record_after_them_never_leave_stale_names(tmp_path):
    """While we are stopped, the ring fills, and the mapping of the second plugin is lost."""
    burst = build("burst.c", tmp_path)
    for name in ("first", "second"):
        build("plugin.c", tmp_path, "-shared", "-fPIC", f"-DWORK={name}", "-DFRAME_BYTES=8",
              name=f"{name}.so")
    cpu = min(os.sched_getaffinity(0))
    script = f"read go; taskset -c {cpu} {burst} ./first.so ./second.so 30000; echo; read go"
    with recording(tmp_path, script, "--no-off-cpu") as process:
        process.send_signal(signal.SIGSTOP)
        process.send_line()
        process.await_line()
        process.send_signal(signal.SIGCONT)
        process.send_line()
        profile = process.finish()
    assert profile.facts("Quality")["Lost events"] > 0
    victim, = profile.threads("^burst$")
    assert any(victim["registerTime"] + 150 < marker["startTime"] < victim["unregisterTime"] - 150
               for marker in profile.markers("Lost events"))
    assert weight_of(profile.stacks("^burst$"), ";first") == pytest.approx(200, rel=0.3)
