"""The heap's probes, which older kernels attach one by one, and the out-of-memory killer."""

import pytest

from support.guest import Job
from support.heaps import assert_family
from support.programs import Program
from support.reports import report


@pytest.mark.guest(Job("$PLUMBLINE record -F 100 --no-off-cpu --heap --heap-interval 1 ./family",
                       (Program("family", "heap/family.c"),)))
def test_every_function_counts_once(folder):
    assert_family(folder / "profile.json.gz")


@pytest.mark.guest(Job("""
    echo +memory > /sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/small
    echo 8M > /sys/fs/cgroup/small/memory.max
    $PLUMBLINE record -F 100 --no-off-cpu -- sh -c '
        echo leak | (echo 0 > /sys/fs/cgroup/small/cgroup.procs; exec ./steps)
        sh -c "kill -9 \\$\\$"
        true'""", (Program("steps", "heap/steps.c"),)), server=True)
def test_the_out_of_memory_killer_is_told_from_kill(folder):
    rows = report(folder / "profile.json.gz")["memory"]
    assert [(row["process"], row["killed"]) for row in rows if row["killed"]] == [
        ("steps", "killed by signal 9 from the out-of-memory killer"), ("sh", "killed by signal 9")]
