"""What JavaScript frames cost, and whether they agree with those of `node --cpu-prof`.

Arguments pick parts: `cost` or `shares`.
"""

import functools
import importlib
import math
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from bench_runtimes import NOT_PYTHON, ROUNDS, read_folded, time_bpf_programs
from measure import PLUMBLINE, ROOT, heading, interleaved, spread, target
from peers import OWN_PID_NAMESPACE, isolated

sys.path.insert(0, str(ROOT / "tests"))
cpu_profile, profiles = map(importlib.import_module, ("support.cpu_profile", "support.profiles"))

NODES = sorted(ROOT.glob("build/nodejs-*/bin/node"))
# Fifty frames, each of a different function. The first second is for reading them once.
DEEP = "\n".join([
    *(f"function step{i}() {{ return step{i + 1}() + 1; }}" for i in range(49)),
    "function step49() { let x = 0;",
    "  for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }",
    "const until = (seconds) => { while (process.cpuUsage().user < seconds * 1e6) step0(); };",
    "const look = () => require('child_process').execFileSync('sh', ['-c', process.argv[2], 'sh',",
    "  process.ppid], { stdio: 'inherit' });",
    "until(1); look(); until(3); look();"])
# The times of all the profiler's threads, and of its BPF program for samples.
LOOK = """sleep 0.25
cat /proc/$1/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f\\n", sum }'
grep -sl '^prog_type:.7$' /proc/$1/fdinfo/* | xargs grep -h -e run_time_ns -e run_cnt |
    paste - - | sort -k2nr | head -1"""
SOURCE = cpu_profile.MODULES / "acorn/dist/acorn.js"


def sample_cost(folder: Path, command: list[str | Path], *options: str) -> tuple[float, float]:
    """Microseconds in the kernel and in the profiler, for each sample between two looks."""
    output = isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.folded", *options, "--",
                       *command], folder).output
    before, after = re.findall(r"^(\d+)\nrun_time_ns:\s*(\d+)", output, re.MULTILINE)
    samples = 2000 if "deep.js" in command else read_folded(folder / "p.folded").total()
    return ((int(after[1]) - int(before[1])) / samples / 1000,
            (int(after[0]) - int(before[0])) / samples / 1000)


def added_cost(folder: Path, name: str, command: list[str | Path]) -> list[float]:
    runs = interleaved({"on": functools.partial(sample_cost, folder, command),
                        "off": functools.partial(sample_cost, folder, command, "--no-javascript")},
                       ROUNDS - 2)
    added = []
    for part, on, off in zip(("kernel", "profiler"), zip(*runs["on"]), zip(*runs["off"])):
        print(f"{name:12}{part:10}{spread(on):>28}{spread(off):>28}")
        added.append(median(a - b for a, b in zip(on, off)))
    return added


def cost(folder: Path) -> None:
    heading("Microseconds a sample")
    print(f"{'with JavaScript frames':>50}{'without':>28}")
    (folder / "deep.js").write_text(DEEP)
    fd = time_bpf_programs()
    node = added_cost(folder, "node", ["node", "--no-turbo-inlining", "deep.js", LOOK])
    # The last word has V8's programs loaded, as if Node had been seen.
    script = 'sh -c "$0" sh $PPID; sh -c "$1"; sh -c "$0" sh $PPID'
    other = added_cost(folder, "sh", ["sh", "-c", script, LOOK, NOT_PYTHON[-1], "node"])
    os.close(fd)
    target(f"microseconds added at a depth of 50 ({node[0]:.2f} in the kernel)", sum(node),
           at_most=5)
    target("another program: microseconds added in the kernel", other[0], at_most=0.5)


def compare_shares(folder: Path, node: Path) -> None:
    """Both watch one run. What tsc finds in the source is no matter."""
    name, tsc = node.parents[1].name, cpu_profile.TSC.resolve()
    isolated([PLUMBLINE, "record", "-q", "--no-off-cpu", "-o", "p.json", "--", "sh", "-c",
              '"$@" || :', "sh", node, "--cpu-prof", "--cpu-prof-name=own.json", tsc, "--noEmit",
              "--allowJs", "--checkJs", "--target", "es2022", SOURCE], folder)
    profile = profiles.Profile(folder / "p.json")
    stacks, scripts = profile.stacks(), cpu_profile.script_stacks(profile, without_collector=True)
    # Node writes its own profile under this function of tsc's, and cannot sample that.
    ours = cpu_profile.totals_of(
        Counter({stack: weight for stack, weight in scripts.items()
                 if all(frame[0] != "disableCPUProfiler" for frame in stack)}), tsc)
    theirs = cpu_profile.totals_of(cpu_profile.read_cpu_profile(folder / "own.json"), tsc)
    gaps = []
    for function, count in theirs.most_common(51)[1:]:
        their_share, our_share = count / theirs[None], ours[function] / ours[None]
        gaps.append((abs(our_share - their_share), function[0], our_share, their_share))
    for _, function, our_share, their_share in sorted(gaps)[-3:]:
        print(f"{name:16}{function:40}{our_share:10.1%}{their_share:10.1%}")
    target(f"{name}: percent of stacks complete",
           100 - 100 * profiles.weight_of(stacks, r"^\[incomplete") / stacks.total(), at_least=99.5)
    target(f"{name}: percent of script frames named", 100 * cpu_profile.named_share(profile),
           at_least=99)
    target(f"{name}: root mean square difference of the 50 largest total shares, in points",
           100 * math.sqrt(sum(gap[0] ** 2 for gap in gaps) / len(gaps)), at_most=2)


def shares(folder: Path) -> None:
    heading("The TypeScript compiler's total shares that differ most, here and in --cpu-prof")
    for node in NODES:
        compare_shares(folder, node)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*OWN_PID_NAMESPACE, sys.executable, "-B", *sys.argv])
    parts = {"cost": cost, "shares": shares}
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(temporary))
