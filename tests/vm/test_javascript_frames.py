"""JavaScript frames: their programs under each guest's verifier, and Node.js on aarch64."""

import os
import shutil
from dataclasses import dataclass

import pytest

from support.guest import VM, Job
from support.nodes import SCENES, assert_is_the_printed_stack
from support.profiles import Profile, assert_stacks

# Any program of that name has them loaded, for each hook that is in use.
JOB = Job("""
cp $PLUMBLINE node
mount -t tracefs tracefs /sys/kernel/tracing || true
$PLUMBLINE record --tracepoint syscalls:sys_enter_getppid -- \\
    sh -c 'grep -sl "^prog_type:.7$" /proc/$PPID/fdinfo/* | wc -l > count; : ./node'
rm node""", ())


@pytest.mark.guest(JOB)
def test_the_programs_load(folder):
    assert (folder / "count").read_text().strip() == "2"


@dataclass(frozen=True)
class Node:
    """That of a Debian suite, in the root folder /node."""
    suite: str

    def build(self, folder, arch):
        root = shutil.copytree(VM / f"arm64-node-{self.suite}/root", folder.parents[1] / "node",
                               symlinks=True)
        shutil.copy(SCENES, root)
        return folder.parents[1] / "bin/busybox"


# Node takes too long to start in an emulator for CI. `make test-runtimes` sets the variable.
if SUITE := os.environ.get("GUEST_NODE"):
    NODE_JOB = Job("""
mount -t proc proc /node/proc
mount --bind /dev /node/dev
play() {
    name=$1; shift
    $PLUMBLINE record -F 97 -o $name.json.gz -- chroot /node node "$@" > $name
}
play running /scenes.js chain,calls,matching,assembly 3
play Interpreter --jitless /scenes.js asleep 4
chroot /node node --no-maglev --version && flags=--no-maglev
play Baseline $flags --always-sparkplug --no-opt /scenes.js asleep 4
play Optimized $flags --no-concurrent-recompilation --no-concurrent-osr /scenes.js asleep 4
""", (Node(SUITE),))

    @pytest.mark.guest(NODE_JOB, arch="aarch64")
    @pytest.mark.parametrize("among, pattern", [
        (";leaf", r"chain;.*;compare;leaf(;|$)"), (";tiny$", "calls;batch;small;tiny$"),
        (r"\(regular expression\)", "matching;"), (r"\(WebAssembly\)", "assembly;"), ("", "")],
        ids="callback inlined regexp wasm all".split())
    def test_running_frames_are_whole_and_in_order(folder, among, pattern):
        callers = r"^[^[].*;executeUserEntryPoint;.*;\(anonymous\);"
        assert_stacks(Profile(folder / "running.json.gz").stacks(),
                      callers + pattern if among else "^[^[]",
                      among, share=0.97, at_least=20)

    # Debian's Node 24 hides the table that gives baseline code its lines.
    @pytest.mark.guest(NODE_JOB, arch="aarch64")
    @pytest.mark.parametrize("tier",
                             ["Interpreter", "Optimized"] + ["Baseline"] * (SUITE != "unstable"))
    def test_a_sleeping_stack_is_the_one_that_v8_prints(folder, tier):
        tiers = assert_is_the_printed_stack(Profile(folder / f"{tier}.json.gz"),
                                            (folder / tier).read_text())
        assert tiers["traced"] == tiers["holder.assigned"] == tier, tiers
