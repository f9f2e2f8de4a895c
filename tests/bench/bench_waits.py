"""What recording waits costs, against --no-off-cpu, and beside perf's scheduler stacks."""

import functools
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import workloads
from measure import Usage, heading, interleaved, spread, target
from peers import RATE_HZ, isolated, perf_record_command, plumbline_command

ROUNDS = 5
SLEEPERS_S = 5
# A stack of 8 KiB at each switch. In its favour, perf neither stores nor unwinds them.
PERF_SWITCHES = ["-e", "context-switches/period=1/", "--call-graph", "dwarf", "-o", "/dev/null"]


class Run(NamedTuple):
    cost: float
    bytes_per_second: float


def run(folder: Path, command: Sequence[str], cost: Callable[[Usage], float]) -> Run:
    usage = isolated(command, folder)
    return Run(cost(usage), (folder / "own.json.gz").stat().st_size / usage.wall_s)


def compare(folder: Path, name: str, command: Sequence[str], cost: Callable[[Usage], float],
            at_most: float) -> None:
    commands = {"no-off-cpu": plumbline_command(command, RATE_HZ, "--no-off-cpu"),
                "plumbline": plumbline_command(command, RATE_HZ)}
    if shutil.which("perf"):
        commands["perf"] = perf_record_command(command, RATE_HZ, *PERF_SWITCHES)
    results = interleaved({tool: functools.partial(run, folder, words, cost)
                           for tool, words in commands.items()}, ROUNDS)
    ratios = {tool: [each.cost / base.cost for each, base in zip(runs, results["no-off-cpu"])]
              for tool, runs in results.items() if tool != "no-off-cpu"}
    print(f"{name}: " + ", ".join(f"{tool} {spread(values)}" for tool, values in ratios.items()))
    target(name, median(ratios["plumbline"]), at_most=at_most)
    target("  the profile's growth, MB a second",
           median(each.bytes_per_second for each in results["plumbline"]) / 1e6, at_most=1)


def sleepers_cpu_s(folder: Path, seconds: int) -> float:
    script = ('rm -f said; mkfifo said; ./waits sleepers 2000 > said & read -r line < said; '
              './loads timed "$@" -p $!')
    command = plumbline_command([], RATE_HZ, "-d", f"{seconds}s")[:-1]
    return workloads.workload_cpu_s(isolated(["sh", "-c", script, "sh", *command], folder))


def main() -> None:
    heading("Recording waits, over the same recording with --no-off-cpu")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.prepare(folder)
        compare(folder, "Redis, time for a request", workloads.redis(150_000),
                lambda usage: 1 / workloads.figure(usage, '"GET","'), at_most=1.05)
        for where, cpus, rounds, bound in (("two CPUs", "0,1", "50000", 1.2),
                                           ("one CPU", "0", "500000", 1.15)):
            compare(folder, f"ping-pong on {where}, CPU with the profiler's",
                    workloads.timed("taskset", "-c", cpus, "./waits", "ask", rounds),
                    lambda usage: usage.cpu_s, at_most=bound)
        short_s, long_s = (median(sleepers_cpu_s(folder, seconds) for _ in range(3))
                           for seconds in (1, 1 + SLEEPERS_S))
        print(f"2,000 sleeping threads: {short_s:.3f} s of CPU to start, record 1 s and save")
        target("  share of a core for each further second", (long_s - short_s) / SLEEPERS_S,
               at_most=0.01)


if __name__ == "__main__":
    main()
