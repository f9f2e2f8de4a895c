"""What the benchmarks share: measuring a command, interleaving rivals, and printing ratios."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[2]
PLUMBLINE = ROOT / "build/plumbline"
PROGRAMS = ROOT / "tests/programs"
TOOLS = ROOT / "build/tests/tools"

Command = Sequence[str | Path]
T = TypeVar("T")


class Usage(NamedTuple):
    """What a command, with the children that it waited for, used and printed."""

    wall_s: float
    user_s: float
    system_s: float
    peak_bytes: int
    output: str

    @property
    def cpu_s(self) -> float:
        return self.user_s + self.system_s


def measure(command: Command, folder: Path | None = None, stdin: Path | None = None) -> Usage:
    with tempfile.TemporaryFile() as output, open(stdin or os.devnull, "rb") as source:
        start = time.monotonic()
        child = subprocess.Popen(command, cwd=folder, stdin=source, stdout=output, stderr=output)
        _, status, used = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read().decode(errors="replace")
    if child.returncode:
        raise RuntimeError(f"{command} exited with {child.returncode}: {text[-1000:]}")
    return Usage(wall_s, used.ru_utime, used.ru_stime, used.ru_maxrss * 1024, text)


def interleaved(rivals: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Run each rival once a round, so that drift in the machine's speed hits all alike."""
    results: dict[str, list[T]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, run in rivals.items():
            results[name].append(run())
    return results


def spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def target(name: str, value: float, at_most: float | None = None,
           at_least: float | None = None) -> None:
    """Print a figure beside its target."""
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    bound = f"at most {at_most:.4g}" if at_most is not None else f"at least {at_least:.4g}"
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:.4g} ({bound})", flush=True)
