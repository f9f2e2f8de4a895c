"""Page faults beside perf's, and what sampling events and watching event loops cost."""

import functools
import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

import workloads
from measure import PLUMBLINE, PROGRAMS, Usage, heading, interleaved, measure, spread, target
from peers import RATE_HZ, isolated, plumbline_command

ROUNDS = 5
DAEMON_RATE_HZ = 19
COMPARED_FUNCTIONS = 5
FAULTS = ("-e", "page-faults")
EVERY_FAULT = ["perf", "record", "-q", "-N", "-m", "16M", *FAULTS, "-c", "1"]
COMPILE = ["g++", "-O2", "-c", "large.cc"]
FILL_REDIS = """
    redis-server --port 0 --unixsocket filled --save '' --enable-debug-command yes > /dev/null &
    until redis-cli -s filled debug populate 1000000 key 100; do sleep 0.05; done
    kill $!; wait"""
CALLS = 2_000_000


def perf_faults(folder: Path, process: str) -> Counter[str]:
    text = measure(["perf", "script", "--comms", process, "-F", "ip,sym"], folder).output
    return Counter(re.findall(r"^ +[0-9a-f]+ (.*)$", text, re.MULTILINE))


def agree(folder: Path, process: str, command: Sequence[str]) -> None:
    """Both watch one run, and perf takes every fault."""
    isolated([*EVERY_FAULT, "--", *plumbline_command(command, RATE_HZ, *FAULTS)], folder)
    theirs = perf_faults(folder, process)
    report = json.loads(measure([PLUMBLINE, "report", "own.json.gz", "--json", "--no-inlines", "-p",
                                 process, "--measure", "page-faults"], folder).output)
    ours = {row["function"].split("(")[0]: row["self_count"] for row in report["self"]}
    total, samples = report["summary"]["measured_count"], report["summary"]["samples"]
    print(f"{process}: {total} faults from {samples} stacks, and perf {theirs.total()}")
    target("  difference of the totals", abs(total / theirs.total() - 1), at_most=0.02)
    errors = []
    for name in sorted(ours.keys() & theirs, key=theirs.__getitem__)[-COMPARED_FUNCTIONS:]:
        print(f"  {name}: {ours[name]}, and perf {theirs[name]}")
        errors.append(abs(ours[name] - theirs[name]) / theirs.total())
    target("  largest difference between shares", max(errors), at_most=0.02)


def costs(folder: Path, commands: Mapping[str, Sequence[str]],
          cost: Callable[[Usage], float]) -> dict[str, list[tuple[float, float]]]:
    """Each command's cost in each round, with that of the first command."""
    runs = interleaved({name: functools.partial(isolated, words, folder)
                        for name, words in commands.items()}, ROUNDS)
    base, *others = runs
    return {name: [(cost(each), cost(without)) for each, without in zip(runs[name], runs[base])]
            for name in others}


def fault_cost(folder: Path, name: str, command: Sequence[str]) -> float:
    timed = workloads.timed(*command)
    found = costs(folder, {
        "without": plumbline_command(timed, DAEMON_RATE_HZ),
        "19 Hz": plumbline_command(timed, DAEMON_RATE_HZ, *FAULTS),
        "1 kHz": plumbline_command(timed, RATE_HZ, *FAULTS),
        "perf": [*EVERY_FAULT, "-g", "-o", "/dev/null", "--", *timed]}, workloads.workload_cpu_s)
    ratios = {tool: [cost / base for cost, base in pairs] for tool, pairs in found.items()}
    print(f"{name}: " + ", ".join(f"{tool} {spread(values)}" for tool, values in ratios.items()))
    return median(ratios["19 Hz"])


def loop_cost(folder: Path, command: Sequence[str],
              cost: Callable[[Usage], float]) -> list[tuple[float, float]]:
    return costs(folder, {"without": plumbline_command(command, RATE_HZ),
                          "with": plumbline_command(command, RATE_HZ, "--responsiveness")},
                 cost)["with"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.prepare(folder)
        measure(["gcc", "-O2", "-pthread", PROGRAMS / "events.c", "-o", "events"], folder)
        heading("Page faults, beside perf's")
        agree(folder, "cc1plus", COMPILE)
        agree(folder, "redis-server", ["sh", "-c", FILL_REDIS])
        heading("The workload's CPU time with page faults sampled, over that without")
        fault_cost(folder, "a loop that only faults", ["./events", "faults", "2000"])
        target("g++ at the daemon's rate", fault_cost(folder, "g++", COMPILE), at_most=1.02)
        heading("Watching event loops")
        copy = workloads.timed("dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={CALLS // 2}")
        print("added to any system call, ns:",
              spread([(cost - base) / CALLS * 1e9
                      for cost, base in loop_cost(folder, copy, workloads.workload_cpu_s)]))
        print("Redis, time for a request over that without:", spread([
            cost / base for cost, base in loop_cost(
                folder, workloads.redis(100_000),
                lambda usage: 1 / workloads.figure(usage, '"GET","'))]))


if __name__ == "__main__":
    main()
