"""What Python frames add to a sample, and whether their shares agree with py-spy's."""

import ctypes
import functools
import math
import os
import platform
import re
import shutil
import struct
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from measure import PLUMBLINE, PROGRAMS, ROOT, heading, interleaved, spread, target
from peers import isolated

ROUNDS = 5
PYTHONS = [Path("/usr/bin/python3.11"), *sorted(ROOT.glob("build/python3.*/bin/python3.1?"))]
# Thirty frames, each of a different method.
DEEP = "\n".join([
    "import time", "class Chain:",
    *(f" def step_{i}(self): self.step_{i + 1}()" for i in range(28)),
    " def step_28(self):\n  while time.thread_time() < 0.7: sum(range(2000))", "Chain().step_0()"])
NOT_PYTHON = ["sh", "-c", "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done"]
LIBRARY_MIX = [str(PROGRAMS / "runtimes/library_mix.py"), "4"]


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


def sample_us(folder: Path, command: list[str], *options: str) -> float:
    """The time in the sampling program, which the recorded shell reads from its parent."""
    script = '"$@"; grep -l "^prog_type:.7$" /proc/$PPID/fdinfo/* | xargs grep run_time_ns'
    output = isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.folded", *options, "--",
                       "sh", "-c", script, "sh", *command], folder).output
    run_time_ns = int(re.findall(r"run_time_ns:\s*(\d+)", output)[0])
    return run_time_ns / read_folded(folder / "p.folded").total() / 1000


def added_us(folder: Path, name: str, command: list[str]) -> float:
    runs = interleaved({"on": functools.partial(sample_us, folder, command),
                        "off": functools.partial(sample_us, folder, command, "--no-python")},
                       ROUNDS)
    print(f"{name:12}{spread(runs['on']):>28}{spread(runs['off']):>28}"
          f"{median(runs['on']) / median(runs['off']):8.2f}")
    return median(runs["on"]) - median(runs["off"])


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


def main(folder: Path) -> None:
    heading("Microseconds a sample in the kernel")
    print(f"{'with Python frames':>40}{'without':>28}{'ratio':>8}")
    fd = time_bpf_programs()
    added = {python.name: added_us(folder, python.name, [str(python), "-S", "-c", DEEP])
             for python in PYTHONS}
    other = added_us(folder, "sh", NOT_PYTHON)
    os.close(fd)
    for name, cost in added.items():
        target(f"{name}: microseconds added at a depth of 30", cost, at_most=5)
    target("another program: microseconds added", other, at_most=0.5)

    heading("Shares of the hottest functions, here and in py-spy")
    if not shutil.which("py-spy"):
        print("skipped: py-spy is not on the PATH")
        return
    for python in PYTHONS:
        compare_shares(folder, python)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
