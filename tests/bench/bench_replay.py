"""The collector, naming and writing with no kernel: steady figures, and larger machines."""

import statistics
import tempfile
from pathlib import Path

from measure import TOOLS, Usage, heading, measure, target

ROUNDS = 3


def replay(folder: Path, cpus: int = 2, threads: int = 2, samples: int = 0,
           processes: int = 0) -> Usage:
    """The run with the median CPU time."""
    command = [TOOLS / "replay", "replay.json.gz", *map(str, (cpus, threads, samples, processes))]
    runs = [measure([str(word) for word in command], folder) for _ in range(ROUNDS)]
    middle_s = statistics.median_low(run.cpu_s for run in runs)
    return next(run for run in runs if run.cpu_s == middle_s)


def tenfold(name: str, small: Usage, large: Usage) -> None:
    print(f"{name}: {small.cpu_s:.2f} to {large.cpu_s:.2f} s of CPU, "
          f"{small.peak_bytes / 2**20:.0f} to {large.peak_bytes / 2**20:.0f} MiB")
    target(f"ten times the {name}, time", large.cpu_s / small.cpu_s, at_most=12)
    target(f"ten times the {name}, memory", large.peak_bytes / small.peak_bytes, at_most=12)


def main() -> None:
    heading("Replay: made-up samples of 25 frames, from the collector to a named .json.gz")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = replay(folder, samples=400_000), replay(folder, samples=4_000_000)
        tenfold("samples", small, large)
        print(f"an added sample takes {(large.cpu_s - small.cpu_s) / 3.6:.2f} us")
        target("bytes for an added sample", (large.peak_bytes - small.peak_bytes) / 3.6e6,
               at_most=32)
        tenfold("threads", replay(folder, threads=10_000, samples=100_000),
                replay(folder, threads=100_000, samples=1_000_000))
        small, large = replay(folder, processes=20_000), replay(folder, processes=200_000)
        tenfold("processes", small, large)
        target("bytes for an exited process", (large.peak_bytes - small.peak_bytes) / 180_000,
               at_most=2000)
        wide = replay(folder, cpus=128, threads=1024, samples=128 * 10_000)
        target("10 s of 128 CPUs at 1 kHz, replay time over real time", wide.wall_s / 10, at_most=1)


if __name__ == "__main__":
    main()
