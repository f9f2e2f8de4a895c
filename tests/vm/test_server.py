"""A machine with 240 possible CPUs, of which one is there at first, and a virtio disk."""

import re
import shutil
from dataclasses import dataclass

import pytest

from support.guest import Job
from support.profiles import Profile, assert_stacks
from support.programs import Program
from support.reports import report
from support.stack_cases import PLAIN
from support.tools import need

CHAIN = Program("chain", "chain.c")


@dataclass(frozen=True)
class Perf:
    def build(self, folder, arch):
        need("perf")
        return shutil.copy(shutil.which("perf"), folder)


@pytest.mark.guest(Job("""
    cat /sys/devices/system/cpu/possible /sys/devices/system/cpu/online > cpus
    echo +memory > /sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/recorder
    grep MemFree /proc/meminfo > free
    (echo 0 > /sys/fs/cgroup/recorder/cgroup.procs
     exec $PLUMBLINE record -- grep MemFree /proc/meminfo) >> free
    cat /sys/fs/cgroup/recorder/memory.peak > peak"""), server=True)
def test_absent_cpus_cost_no_memory(folder):
    """A cgroup is charged for BPF maps but not for perf rings, so free memory is watched too."""
    assert (folder / "cpus").read_text().split() == ["0-239", "0"]
    before_kib, during_kib = map(int, re.findall(r"\d+", (folder / "free").read_text()))
    assert before_kib - during_kib < 64 << 10
    assert int((folder / "peak").read_text()) < 64 << 20


# A record that claims to hold a build id has the disk's major number, 254, as that id's length.
# Debian's 6.1.170 passes that claim on from one tool's records to another's; 6.1.195 does not.
@pytest.mark.guest(Job("""
    for name in _ring "" _pci_legacy_dev _pci_modern_dev _pci _blk; do
        insmod /modules/virtio$name.ko
    done
    mke2fs /dev/vda; mkdir /disk; mount -t ext4 /dev/vda /disk; cp chain /disk
    $PLUMBLINE daemon --off-cpu --control-socket /tmp/control & daemon=$!
    trap 'kill $daemon; wait' EXIT
    until $PLUMBLINE snapshot --control-socket /tmp/control -o /tmp/first.json; do
        kill -0 $daemon; sleep 1
    done
    ./perf record -e cpu-clock -F 100 -o /tmp/perf.data /disk/chain 0.5
    ./perf report --stdio -i /tmp/perf.data > report""", (CHAIN, Perf())), server=True)
def test_perf_record_works_beside_the_daemon(folder):
    assert re.search(r"chain +\[\.\] leaf", (folder / "report").read_text())


# Each copy of the program stays on one CPU, and starts once all that are online have three events.
@pytest.mark.guest(Job("""
    cat > add <<'END'
    cpus=/sys/devices/system/cpu
    exec 3<> /dev/ttyS1; stty raw -echo <&3; echo >&3
    for n in 1 2 3 4 5 6 7; do
        echo "device_add max-x86_64-cpu,socket-id=0,core-id=$n,thread-id=0" >&3
        for try in $(seq 60); do [ -e $cpus/cpu$n/online ] || sleep 0.5; done
        echo 1 > $cpus/cpu$n/online
    done
    run_on() { for n; do cp chain /tmp/$label$n; taskset -c $n /tmp/$label$n 2 & done; wait; }
    await() { until [ $(ls -l /proc/$PPID/fd | grep -c perf_event) = $1 ]; do sleep 0.2; done; }
    await 24
    label=added run_on 1 4 7
    echo 0 > $cpus/cpu5/online
    await 21
    label=meanwhile run_on 6
    echo 1 > $cpus/cpu5/online
    await 24
    label=back run_on 5
    cat $cpus/online > cpus
END
    $PLUMBLINE record -F 100 --readers 4 -e page-faults -- timeout 300 sh -e add""", (CHAIN,)),
                   server=True)
@pytest.mark.parametrize("name", ["added1", "added4", "added7", "meanwhile6", "back5"])
def test_cpus_that_are_added_or_come_back_are_sampled(name, folder):
    assert (folder / "cpus").read_text() == "0-7\n"
    assert_stacks(Profile(folder / "profile.json.gz").stacks(f"^{name}$"), PLAIN, among="leaf",
                  at_least=5)
    assert report(folder / "profile.json.gz", "--measure", "page-faults", "--process", name)["self"]


@pytest.mark.guest(Job("""
    echo +memory > /sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/tight; echo 8M > /sys/fs/cgroup/tight/memory.max
    $PLUMBLINE daemon --store store --control-socket /tmp/oom --trigger-out-of-memory \\
        --trigger-after 0 2> log & daemon=$!
    trap 'kill $daemon; wait' EXIT
    await() { until grep -q "$1" log; do kill -0 $daemon; sleep 0.2; done; }
    await Sampling; kill -USR1 $daemon; await trigger.jslb
    sleep 100 & kill -KILL $!
    sh -c 'echo 0 > /sys/fs/cgroup/tight/cgroup.procs; exec ./waits duty 1000' || true
    until [ $(ls store/triggers | wc -l) = 2 ]; do kill -0 $daemon; sleep 0.2; done
    $PLUMBLINE report --store store --show triggers --width 0 > list
    rm -r store""", (Program("waits", "waits.c"),)), server=True)
def test_an_out_of_memory_kill_is_a_trigger_even_soon_after_another(folder):
    listing = (folder / "list").read_text()
    assert "SIGUSR1" in listing
    assert re.search(r"the out-of-memory kill of process \d+ \(waits\)", listing)
