"""What script frames cost, whether they agree with py-spy and rbspy, and the daemon's memory.

Arguments pick parts: `cost`, `shares` or `daemon`. INTERPRETERS is a regular expression that picks
interpreters by their names, such as `php|ruby4`.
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
DEEP_PYTHON = "\n".join([
    "import time", "class Chain:",
    *(f" def step_{i}(self): self.step_{i + 1}()" for i in range(28)),
    " def step_28(self):\n  while time.thread_time() < 0.7: sum(range(2000))", "Chain().step_0()"])
DEEP_PHP = "\n".join([
    "class Chain {",
    *(f" function step_{i}() {{ $this->step_{i + 1}(); }}" for i in range(28)),
    " function step_28() { for ($i = 0; $i < 200_000_000; $i++); } }", "(new Chain)->step_0();"])
DEEP_RUBY = "\n".join([
    "class Chain", *(f" def step_{i} = step_{i + 1}" for i in range(28)),
    " def step_28\n  i = 0\n  i += 1 while i < 50_000_000\n end\nend", "Chain.new.step_0"])
NOT_PYTHON = ["sh", "-c", "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done"]
LIBRARY_MIX = str(PROGRAMS / "runtimes/library_mix")
# The recorded shell reads its parent's times, once that has caught up with the ring.
TIMED = """look() { sleep 0.25; cat /proc/$PPID/schedstat
    grep -sl '^prog_type:.7$' /proc/$PPID/fdinfo/* | xargs grep -h run_time_ns |
        sort -k2nr | head -1; }
"$1" --version; look; "$@"; look"""
# A /tmp of their own takes the JVM's maps away with it.
LOADS = f"""cd {PROGRAMS}/runtimes; mount -t tmpfs tmpfs /tmp; cp * /tmp; cd /tmp
javac Chain.java
node --expose-gc scenes.js churn 600 &
{PYTHONS[0]} library_mix.py 600 &
while :; do java Chain; done"""


class Cost(NamedTuple):
    """Of one sample."""

    kernel_us: float
    collector_us: float


class Interpreter(NamedTuple):
    name: str
    language: str
    path: Path


class Peer(NamedTuple):
    """A profiler that writes the folded stacks of a program of the language to spy.folded."""

    command: list[str]
    program: str
    root: str  # the name that we give to that program's outermost frame


DEEP = {"python": ["-S", "-c", DEEP_PYTHON], "php": ["-n", "-r", DEEP_PHP],
        "ruby": ["--disable-gems", "-e", DEEP_RUBY]}
PEERS = {
    "python": Peer("py-spy record --rate 250 --nonblocking --function --format raw -o spy.folded"
                   .split(), f"{LIBRARY_MIX}.py", "<module>"),
    "ruby": Peer("rbspy record --rate 250 --silent --format collapsed -f spy.folded --raw-file raw"
                 .split(), f"{LIBRARY_MIX}.rb", "<main>"),
}


def interpreters() -> list[Interpreter]:
    """Debian's, and those that are installed under build/."""
    found = [Interpreter(path.name, "python", path) for path in PYTHONS]
    for language in "php", "ruby":
        found.append(Interpreter(language, language, Path("/usr/bin", language)))
        found += [Interpreter(path.parents[1].name, language, path)
                  for path in sorted(ROOT.glob(f"build/{language}*/bin/{language}"))]
    return [each for each in found if re.search(os.environ.get("INTERPRETERS", ""), each.name)]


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


def added_cost(folder: Path, name: str, command: list[str], flag: str) -> Cost:
    runs = interleaved({"on": functools.partial(sample_cost, folder, command),
                        "off": functools.partial(sample_cost, folder, command, flag)}, ROUNDS)
    added = []
    for part, on, off in zip(("kernel", "collector"), zip(*runs["on"]), zip(*runs["off"])):
        print(f"{name:12}{part:10}{spread(on):>28}{spread(off):>28}")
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
    print(f"{'with script frames':>50}{'without':>28}")
    fd = time_bpf_programs()
    added = [(name, added_cost(folder, name, [str(path), *DEEP[language]], f"--no-{language}"))
             for name, language, path in interpreters()]
    # The last word has the walk over Python frames loaded, as if an interpreter had been seen.
    other = added_cost(folder, "sh", [*NOT_PYTHON, "python"], "--no-python")
    os.close(fd)
    for name, each in added:
        target(f"{name}: microseconds added at a depth of 30 ({each.kernel_us:.2f} in the kernel)",
               sum(each), at_most=4)
    target("another program: microseconds added in the kernel", other.kernel_us, at_most=0.5)
    unseen = interleaved({word: functools.partial(unseen_ms, folder, word)
                          for word in ("python", "other")}, ROUNDS)
    print(f"ms of the first interpreter's Python code with native frames only: "
          f"{spread(unseen['python'])} if the command names it, else {spread(unseen['other'])}")


def bare_name(frame: str) -> str:
    """Without what the profilers spell differently: the class, the place, and a block's depth."""
    name = re.split(r" \((?!\d+ levels)| \[c function\]| - ", frame)[0]
    return re.split(r"[ .#]", name)[-1]


def innermost(stacks: Counter[str], names: set[str]) -> Counter[str]:
    """Samples by their innermost function among `names`."""
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        frames = map(bare_name, reversed(stack.split(";")))
        counts[next((frame for frame in frames if frame in names), "")] += count
    return counts


def compare_shares(folder: Path, interpreter: Interpreter, peer: Peer) -> None:
    """Both watch one run."""
    # rbspy refuses a patch release that is newer than itself.
    options = ["--force-version", "4.0.0"] if interpreter.name == "ruby4.0" else []
    usage = isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.folded", "--",
                      *peer.command, *options, "--", interpreter.path, peer.program, "4"], folder)
    spied = read_folded(folder / "spy.folded")
    # In a stripped Ruby, rbspy has no names for C methods.
    names = {bare_name(frame) for stack in spied for frame in stack.split(";")} - {"(unknown)"}
    recorded = Counter({stack: count for stack, count in read_folded(folder / "p.folded").items()
                        if peer.root in stack})
    theirs, ours = innermost(spied, names), innermost(recorded, names)
    worst = 0.0
    for name, count in theirs.most_common(5):
        their_share, our_share = count / theirs.total(), ours[name] / ours.total()
        error = math.sqrt(their_share * (1 - their_share) * (1 / theirs.total() + 1 / ours.total()))
        worst = max(worst, abs(our_share - their_share) / error)
        print(f"{interpreter.name:12}{name:24}{our_share:10.1%}{their_share:10.1%}")
    target(f"{interpreter.name}: the largest difference, in standard errors", worst, at_most=3)
    # Where the two differ, the program's own clock tells which is right.
    if timed := re.search(r"share of spell: ([\d.]+)", usage.output):
        our_share, their_share = (innermost(stacks, {"spell"})["spell"] / stacks.total()
                                  for stacks in (recorded, spied))
        print(f"{interpreter.name:12}{'spell, in total':24}{our_share:10.1%}{their_share:10.1%}"
              f"{float(timed[1]):10.1%} by its own clock")


def shares(folder: Path) -> None:
    heading("Shares of the hottest functions, here and in py-spy or rbspy")
    for interpreter in interpreters():
        peer = PEERS.get(interpreter.language)
        if interpreter.path.parents[1].name.endswith("t"):
            print(f"skipped {interpreter.name}: py-spy cannot read a free-threaded build")
        elif peer and shutil.which(peer.command[0]):
            compare_shares(folder, interpreter, peer)
        elif peer:
            print(f"skipped {interpreter.name}: {peer.command[0]} is not on the PATH")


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
