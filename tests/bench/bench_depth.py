"""What a deep stack costs the thread that has it."""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import workloads
from measure import heading, interleaved, target
from peers import isolated, plumbline_command

ROUNDS = 3


def slowdown(folder: Path, command: Sequence[str]) -> float:
    isolated(command, folder)
    shallow_ms, deep_ms = map(float, (folder / "times").read_text().split())
    return deep_ms / shallow_ms


def main() -> None:
    heading("CPU time of the same work under a frame of 900 KiB, over that under a small one")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.prepare(folder)
        commands = {
            f"{what}, {rate_hz} Hz":
            plumbline_command(["sh", "-c", f"./charged {kind} 3 > times"], rate_hz)
            for what, kind in (("Computing", "turns"), ("With short sleeps", "turns-with-naps"))
            for rate_hz in (1000, 10000)}
        results = interleaved({what: functools.partial(slowdown, folder, words)
                               for what, words in commands.items()}, ROUNDS)
        for what, ratios in results.items():
            target(what, median(ratios), at_most=1.05)


if __name__ == "__main__":
    main()
