"""What recording costs, beside samply, perf and an empty BPF program. Arguments pick parts."""

import functools
import gzip
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import workloads
from measure import TOOLS, heading, interleaved, spread, target
from peers import (RATE_HZ, Profiler, Stacks, isolated, perf_command, perf_record_command,
                   plumbline_command, profilers, true_share)

ROUNDS = 3
DEPTH = 1000
# What the source of loads.c allows above its leaf.
LEAF, CALLERS = ";leaf", f"start_thread;work;(descend;|(descend;){{{DEPTH + 1}}})leaf"
WORKLOADS = {
    "shallow loop": workloads.threads(1, 0, 1),
    "deep recursion": workloads.threads(1, DEPTH, 0.5),
    "short compile": workloads.timed("g++", "-O1", "-c", "short.cc"),
    "g++": workloads.timed("g++", "-O1", "-c", "large.cc"),
    "Redis": workloads.redis(100_000),
    "5,000 processes": workloads.timed("./loads", "repeat", "5000", "/bin/true"),
    "2,000 threads": workloads.threads(2000, 0, 0.0005),
    "idle": workloads.timed("sleep", "1"),
}


class Run(NamedTuple):
    own_s: float
    workload_s: float
    samples: int = 0
    true_share: float = 0


def floor_command(command: Sequence[str], rate_hz: int) -> list[str]:
    return [str(TOOLS / "floor"), str(rate_hz), *command]


def run(folder: Path, profiler: Profiler | None, command: Sequence[str], rate_hz: int) -> Run:
    usage = isolated((profiler.command if profiler else floor_command)(command, rate_hz), folder)
    stacks = profiler.read_stacks(folder) if profiler else Stacks()
    return Run(workloads.own_cpu_s(usage), workloads.workload_cpu_s(usage), sum(stacks.values()),
               true_share(stacks, LEAF, CALLERS))


def compare(folder: Path, tools: dict[str, Profiler], name: str) -> dict[str, list[Run]]:
    with_floor: dict[str, Profiler | None] = {"floor": None}
    with_floor.update(tools)
    rivals = {tool: functools.partial(run, folder, profiler, WORKLOADS[name], RATE_HZ)
              for tool, profiler in with_floor.items()}
    results = interleaved(rivals, 3 * ROUNDS if name == "short compile" else ROUNDS)
    floor_s = median(each.workload_s for each in results["floor"])
    print(name)
    for tool, runs in results.items():
        if tool != "floor":
            print(f"  {tool:10}{spread([1000 * each.own_s for each in runs]):>26}"
                  f"{median(each.workload_s for each in runs) / floor_s:10.2f}"
                  f"{delivered(runs):11.0%}"
                  f"{median(each.true_share for each in runs):8.1%}", flush=True)
    return results


def delivered(runs: Sequence[Run]) -> float:
    return median(each.samples / (each.workload_s * RATE_HZ) for each in runs)


def own_s(runs: Sequence[Run]) -> float:
    return median(each.own_s for each in runs)


def by_workload(folder: Path, tools: dict[str, Profiler]) -> None:
    heading("At 1 kHz, from start to a file with names")
    print(f"{'own CPU, ms':>38}{'workload':>10}{'delivered':>11}{'true':>8}\n{'/ floor':>48}")
    results = {name: compare(folder, tools, name) for name in WORKLOADS}
    compiles = results["short compile"]
    for peer, share in ("samply", 0.3), ("perf", 0.25):
        if peer in tools:
            target(f"a short compile, own CPU over {peer}'s",
                   own_s(compiles["plumbline"]) / own_s(compiles[peer]), at_most=share)
    if "perf" in tools:
        inlining = isolated(perf_command(WORKLOADS["short compile"], RATE_HZ, inline=True), folder)
        target("the same, with inline frames from perf too",
               own_s(compiles["plumbline"]) / workloads.own_cpu_s(inlining), at_most=0.25)
    target("share of samples delivered from 5,000 processes",
           delivered(results["5,000 processes"]["plumbline"]), at_least=0.9)
    short = {tool: median(each.workload_s for each in runs)
             for tool, runs in results["5,000 processes"].items()}
    target("their CPU time over the floor's", short["plumbline"] / short["floor"], at_most=1.08)
    target("share of samples delivered from Redis", delivered(results["Redis"]["plumbline"]),
           at_least=0.99)


def added_sample_us(folder: Path, profiler: Profiler, command: Sequence[str]) -> float:
    slow, fast = (run(folder, profiler, command, rate_hz) for rate_hz in (RATE_HZ, 10 * RATE_HZ))
    return 1e6 * (fast.own_s - slow.own_s) / (fast.samples - slow.samples)


def by_sample(folder: Path, tools: dict[str, Profiler]) -> None:
    heading("Own CPU for an added sample, in us, between 1 and 10 kHz")
    for name, command, share in (("shallow stacks", workloads.threads(2, 0, 4), 1 / 3),
                                 ("g++", WORKLOADS["g++"], 0.2)):
        results = interleaved({tool: functools.partial(added_sample_us, folder, profiler, command)
                               for tool, profiler in tools.items() if tool != "perf"}, ROUNDS)
        print(f"{name}: " + ", ".join(f"{tool} {spread(us)}" for tool, us in results.items()))
        if "samply" in results:
            target(f"{name}, over samply's",
                   median(results["plumbline"]) / median(results["samply"]), at_most=share)


def interrupts_us(folder: Path, profiler: Profiler) -> tuple[float, float]:
    """The profiler's and the floor's, which sample at once, at rates a little apart."""
    own_hz, floor_hz = RATE_HZ + 50, RATE_HZ - 50
    loop = ["./gaps", "0.5", str(own_hz), str(floor_hz)]
    usage = isolated(floor_command(profiler.command(loop, own_hz), floor_hz), folder)
    return workloads.figure(usage, f"{own_hz} Hz: "), workloads.figure(usage, f"{floor_hz} Hz: ")


def in_kernel(folder: Path, tools: dict[str, Profiler]) -> None:
    heading("Time that a sample takes from the workload, at 1 kHz with shallow stacks")
    results = interleaved({tool: functools.partial(interrupts_us, folder, profiler)
                           for tool, profiler in tools.items()}, 11)
    ratios = {tool: [own / floor for own, floor in pairs] for tool, pairs in results.items()}
    for tool, pairs in results.items():
        print(f"{tool:10}{spread([own for own, _ in pairs])} us, "
              f"{spread(ratios[tool])} times the floor's")
    target("over the floor's", median(ratios["plumbline"]), at_most=1.1)


def at_extremes(folder: Path, tools: dict[str, Profiler]) -> None:
    heading("High rates on two cores, and an empty command")
    for rate_hz in 10_000, 20_000:
        isolated(plumbline_command(workloads.threads(2, 0, 2), rate_hz), folder)
        meta = json.loads(gzip.decompress((folder / "own.json.gz").read_bytes()))["meta"]
        facts = {entry["label"]: entry["value"] for each in meta["extra"]
                 for entry in each["entries"]}
        target(f"lost at {rate_hz} Hz, of {facts['Samples on a CPU']} samples",
               facts["Lost samples"] + facts["Lost events"], at_most=0)
    if "perf" in tools:
        results = interleaved({
            "plumbline": lambda: isolated(plumbline_command(["true"], RATE_HZ), folder).cpu_s,
            "perf": lambda: isolated(perf_record_command(["true"], RATE_HZ), folder).cpu_s}, 7)
        print("record -- true, CPU s: " + ", ".join(f"{t} {spread(s)}" for t, s in results.items()))
        target("over perf record's", median(results["plumbline"]) / median(results["perf"]),
               at_most=0.15)


def main() -> None:
    parts = {part.__name__: part for part in (by_workload, by_sample, in_kernel, at_extremes)}
    tools = profilers()
    with tempfile.TemporaryDirectory() as name:
        workloads.prepare(Path(name))
        for part in sys.argv[1:] or parts:
            parts[part](Path(name), tools)


if __name__ == "__main__":
    main()
