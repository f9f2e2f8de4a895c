"""How the collector scales with threads, on the stacks of real programs, replayed from memory."""

import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from bench_huge import BROWSERS
from measure import TOOLS, heading, measure, target
from workloads import SOURCE

ROUNDS = 7
LARGE_MACHINE_CPUS = 256
PROGRAMS = {
    "g++": (10_000, ["g++", "-O2", "-c", "large.cc"]),
    "Chromium": (1000, BROWSERS["Chromium"]),
}


def replay(rate_hz: int, command: list[str]) -> dict[str, list[float]]:
    """The microseconds that a sample took, in each round, for each set of threads."""
    costs: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "large.cc").write_text(SOURCE)
        output = measure(["unshare", "-npf", "--kill-child", "--mount-proc",
                          TOOLS / "replay_recorded", str(ROUNDS), "-q", "--no-off-cpu",
                          "-F", str(rate_hz), "--", *command], Path(name)).output
    for line in output.splitlines()[-4 * ROUNDS:]:
        threads, samples, seconds = line.split()
        costs[threads].append(1e6 * float(seconds) / int(samples))
    return costs


def main() -> None:
    heading("Threads: real stacks, replayed with no rule cached (workers) and with all (readers)")
    for name, (rate_hz, command) in PROGRAMS.items():
        costs = replay(rate_hz, command)
        for kind in ("worker", "reader"):
            one, two = costs[f"one-{kind}"], costs[f"two-{kind}s"]
            threads = statistics.median(one) * LARGE_MACHINE_CPUS / 1000
            print(f"{name}: {statistics.median(one):.2f} us a sample with one {kind}, so "
                  f"{LARGE_MACHINE_CPUS} busy CPUs at 1 kHz need {threads:.2f} of them")
            target(f"{name}, speed of two {kind}s over one",
                   statistics.median(a / b for a, b in zip(one, two)), at_least=1.7)


if __name__ == "__main__":
    main()
