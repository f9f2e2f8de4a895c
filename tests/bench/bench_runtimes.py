"""What Python frames cost, whether they agree with py-spy's, and the daemon beside three runtimes.

Arguments pick parts: `cost`, `shares` or `daemon`.
"""

import ctypes
import functools
import math
import os
import platform
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench_daemon import running, status_mib
from measure import PLUMBLINE, PROGRAMS, ROOT, heading, interleaved, spread, target
from peers import OWN_PID_NAMESPACE, isolated

ROUNDS = 5
PYTHONS = [Path("/usr/bin/python3.11"), *sorted(ROOT.glob("build/python3.*/bin/python3.1?"))]
# Thirty frames, each of a different method.
DEEP = "\n".join([
    "import time", "class Chain:",
    *(f" def step_{i}(self): self.step_{i + 1}()" for i in range(28)),
    " def step_28(self):\n  while time.thread_time() < 0.7: sum(range(2000))", "Chain().step_0()"])
NOT_PYTHON = ["sh", "-c", "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done"]
LIBRARY_MIX = [str(PROGRAMS / "runtimes/library_mix.py"), "4"]
# The recorded shell reads its parent's times, once that has caught up with the ring.
TIMED = """look() { sleep 0.25; cat /proc/$PPID/schedstat
    grep -sl '^prog_type:.7$' /proc/$PPID/fdinfo/* | xargs grep -h run_time_ns |
        sort -k2nr | head -1; }
"$1" -c ''; look; "$@"; look"""
# A /tmp of their own takes the JVM's maps away with it.
LOADS = f"""mount -t tmpfs tmpfs /tmp; cd /tmp; javac -d . {PROGRAMS}/runtimes/Chain.java
node --expose-gc {PROGRAMS}/runtimes/scenes.js churn 600 &
{PYTHONS[0]} {LIBRARY_MIX[0]} 600 &
while :; do java Chain; done"""


class Cost(NamedTuple):
    """Of one sample."""

    kernel_us: float
    collector_us: float


def time_bpf_programs() -> int:
    """The kernel times every BPF program for as long as this descriptor is open."""
    system_call, enable_stats = {"x86_64": 321, "aarch64": 280}[platform.machine()], 32
    fd: int = ctypes.CDLL(None, use_errno=True).syscall(system_call, enable_stats,
                                                        struct.pack("I", 0), 4)
    if fd < 0:
        raise OSError(ctypes.get_errno(), "cannot turn on the timing of BPF programs")
    return fd


def read_folded(path: Path) -> Counter[str]:
    pairs = (line.rpartition(" ") for line in path.read_text().splitlines())
    return Counter({stack: int(count) for stack, _, count in pairs})


def sample_cost(folder: Path, command: list[str], *options: str) -> Cost:
    output = isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.folded", *options, "--",
                       "sh", "-c", TIMED, "sh", *command], folder).output
    before, after = re.findall(r"^(\d+) \d+ \d+\nrun_time_ns:\s*(\d+)", output, re.MULTILINE)
    samples = read_folded(folder / "p.folded").total()
    return Cost((int(after[1]) - int(before[1])) / samples / 1000,
                (int(after[0]) - int(before[0])) / samples / 1000)


def added_cost(folder: Path, command: list[str]) -> Cost:
    runs = interleaved({"on": functools.partial(sample_cost, folder, command),
                        "off": functools.partial(sample_cost, folder, command, "--no-python")},
                       ROUNDS)
    added = []
    for part, on, off in zip(("kernel", "collector"), zip(*runs["on"]), zip(*runs["off"])):
        print(f"{Path(command[0]).name:12}{part:10}{spread(on):>28}{spread(off):>28}")
        added.append(median(a - b for a, b in zip(on, off)))
    return Cost(*added)


def unseen_ms(folder: Path, word: str) -> float:
    """How long a new interpreter runs unread. Only `word` can announce it; "# /" hides the path."""
    isolated([PLUMBLINE, "record", "-q", "-o", "p.folded", "--", "sh", "-c",
              f"exec {PYTHONS[0]} -S -c 'sum(i for i in range(3_000_000))' # /", word], folder)
    return sum(count for stack, count in read_folded(folder / "p.folded").items()
               if "_PyEval_EvalFrameDefault" in stack and not stack.endswith("]"))


def cost(folder: Path) -> None:
    heading("Microseconds a sample")
    print(f"{'with Python frames':>50}{'without':>28}")
    fd = time_bpf_programs()
    added = {python.name: added_cost(folder, [str(python), "-S", "-c", DEEP]) for python in PYTHONS}
    # The last word has the walk over Python frames loaded, as if an interpreter had been seen.
    other = added_cost(folder, [*NOT_PYTHON, "python"])
    os.close(fd)
    for name, each in added.items():
        target(f"{name}: microseconds added at a depth of 30 ({each.kernel_us:.2f} in the kernel)",
               sum(each), at_most=5)
    target("another program: microseconds added in the kernel", other.kernel_us, at_most=0.5)
    unseen = interleaved({word: functools.partial(unseen_ms, folder, word)
                          for word in ("python", "other")}, ROUNDS)
    print(f"ms of the first interpreter's Python code with native frames only: "
          f"{spread(unseen['python'])} if the command names it, else {spread(unseen['other'])}")


def innermost(stacks: Counter[str], names: set[str]) -> Counter[str]:
    """Samples by their innermost function among `names`. py-spy gives no qualified names."""
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        frames = [frame.partition(" (")[0].rpartition(".")[2] for frame in stack.split(";")]
        counts[next((frame for frame in reversed(frames) if frame in names), "")] += count
    return counts


def compare_shares(folder: Path, python: Path) -> None:
    """Both watch one run."""
    isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.folded", "--", "py-spy", "record",
              "--rate", "250", "--nonblocking", "--function", "--format", "raw", "-o", "spy.folded",
              "--", python, *LIBRARY_MIX], folder)
    spied = read_folded(folder / "spy.folded")
    names = {frame.partition(" (")[0] for stack in spied for frame in stack.split(";")}
    recorded = Counter({stack: count for stack, count in read_folded(folder / "p.folded").items()
                        if "<module>" in stack})
    theirs, ours = innermost(spied, names), innermost(recorded, names)
    worst = 0.0
    for name, count in theirs.most_common(5):
        their_share, our_share = count / theirs.total(), ours[name] / ours.total()
        error = math.sqrt(their_share * (1 - their_share) * (1 / theirs.total() + 1 / ours.total()))
        worst = max(worst, abs(our_share - their_share) / error)
        print(f"{python.name:12}{name:24}{our_share:10.1%}{their_share:10.1%}")
    target(f"{python.name}: the largest difference, in standard errors", worst, at_most=3)


def shares(folder: Path) -> None:
    heading("Shares of the hottest functions, here and in py-spy")
    if not shutil.which("py-spy"):
        print("skipped: py-spy is not on the PATH")
        return
    for python in PYTHONS:
        compare_shares(folder, python)


def daemon_memory(folder: Path) -> None:
    heading("The daemon at its defaults, for one window, with Node.js, the JVM and Python")
    with running() as (daemon, _):
        load = subprocess.Popen(["unshare", "--mount", "sh", "-ec", LOADS], start_new_session=True)
        while load.poll() is None and not daemon.metric("windows_total"):
            time.sleep(1)
        if load.poll() is not None:
            raise RuntimeError("the load failed")
        os.killpg(load.pid, signal.SIGKILL)
        load.wait()
        target("peak resident MiB", status_mib(daemon.process.pid, "VmHWM"), at_most=64)
        subprocess.run([PLUMBLINE, "extract", "--store", daemon.store, "-o", "p.folded"],
                       cwd=folder, check=True, stderr=subprocess.DEVNULL)
    stacks = read_folded(folder / "p.folded")
    for name, frame in ("JavaScript", ";churn"), ("Java", ";Chain."), ("Python", ";<module>"):
        target(f"samples with {name} frames", sum(stacks[each] for each in stacks if frame in each),
               at_least=100)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*OWN_PID_NAMESPACE, sys.executable, "-B", *sys.argv])
    parts = {"cost": cost, "shares": shares, "daemon": daemon_memory}
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(temporary))
