"""The collector, naming and writing with no kernel: steady figures, and larger machines."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import TOOLS, Usage, heading, interleaved, measure, target

ROUNDS = 5


def replay(folder: Path, cpus: int = 2, threads: int = 2, samples: int = 0,
           processes: int = 0) -> Callable[[], Usage]:
    command = [TOOLS / "replay", "replay.json.gz", *map(str, (cpus, threads, samples, processes))]
    return lambda: measure([str(word) for word in command], folder)


def median_round(small: Callable[[], Usage], large: Callable[[], Usage]) -> tuple[Usage, Usage]:
    """The machine's speed drifts by more than the target allows, so sizes are compared in pairs."""
    runs = interleaved({"small": small, "large": large}, ROUNDS)
    pairs = sorted(zip(runs["small"], runs["large"]), key=lambda two: two[1].cpu_s / two[0].cpu_s)
    return pairs[ROUNDS // 2]


def tenfold(name: str, small: Usage, large: Usage) -> None:
    print(f"{name}: {small.cpu_s:.2f} to {large.cpu_s:.2f} s of CPU, "
          f"{small.peak_bytes / 2**20:.0f} to {large.peak_bytes / 2**20:.0f} MiB")
    target(f"ten times the {name}, time", large.cpu_s / small.cpu_s, at_most=12)
    target(f"ten times the {name}, memory", large.peak_bytes / small.peak_bytes, at_most=12)


def main() -> None:
    heading("Replay: made-up samples of 25 frames, from the collector to a named .json.gz")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = median_round(replay(folder, samples=400_000),
                                    replay(folder, samples=4_000_000))
        tenfold("samples", small, large)
        print(f"an added sample takes {(large.cpu_s - small.cpu_s) / 3.6:.2f} us")
        target("bytes for an added sample", (large.peak_bytes - small.peak_bytes) / 3.6e6,
               at_most=32)
        tenfold("threads", *median_round(replay(folder, threads=10_000, samples=100_000),
                                         replay(folder, threads=100_000, samples=1_000_000)))
        small, large = median_round(replay(folder, processes=20_000),
                                    replay(folder, processes=200_000))
        tenfold("processes", small, large)
        target("bytes for an exited process", (large.peak_bytes - small.peak_bytes) / 180_000,
               at_most=2000)
        wide = replay(folder, cpus=128, threads=1024, samples=128 * 10_000)()
        target("10 s of 128 CPUs at 1 kHz, replay time over real time", wide.wall_s / 10, at_most=1)


if __name__ == "__main__":
    main()
