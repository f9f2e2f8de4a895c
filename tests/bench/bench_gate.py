"""How often `report --diff --fail-if-slower` is wrong about gzip."""

import itertools
import json
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from measure import PLUMBLINE, heading, measure, spread, target

PAIRS = 20
RUN_SECONDS = 1.2
REGRESSION = 1.2


def write_inputs(folder: Path) -> None:
    """The regression is a fifth more of the same text."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshr", k=chance.randint(2, 9))) for _ in range(3000)]
    text = " ".join(chance.choices(words, k=300_000)).encode()
    (folder / "same").write_bytes(text)
    size = len(text) * RUN_SECONDS / measure(["gzip", "-kf", "same"], folder).cpu_s
    for name, factor in ("same", 1), ("more", REGRESSION):
        repeated = itertools.islice(itertools.cycle(text), int(size * factor))
        (folder / name).write_bytes(bytes(repeated))


def record(folder: Path, name: str, output: str) -> None:
    measure(["unshare", "-pf", "--kill-child", "--mount-proc", PLUMBLINE, "record", "-q", "-o",
             output, "--", "gzip", "-kf", name], folder)


def gate(folder: Path, new: str) -> tuple[bool, str, float]:
    """Whether it failed, its verdict, and the change in CPU time."""
    done = subprocess.run([PLUMBLINE, "report", "--diff", "--fail-if-slower", "--json", "old.json",
                           new], cwd=folder, capture_output=True, check=False)
    summary = json.loads(done.stdout)["summary"]
    return done.returncode == 3, summary["verdict"], summary["measured_change_share"]


def main() -> None:
    heading(f"The gate: {PAIRS} pairs of identical runs of gzip, and {PAIRS} with 20% more work")
    results: dict[str, list[tuple[bool, str, float]]] = {"same": [], "more": []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for _ in range(PAIRS):
            for work, output in ("same", "same.json"), ("same", "old.json"), ("more", "more.json"):
                record(folder, work, output)
            for work, found in results.items():
                found.append(gate(folder, f"{work}.json"))
    for work, found in results.items():
        print(f"{work}: {dict(Counter(verdict for _, verdict, _ in found))}, change in CPU time "
              f"{spread([100 * change for _, _, change in found])} %")
    target("false alarms", sum(failed for failed, _, _ in results["same"]), at_most=1)
    target("regressions caught", sum(failed for failed, _, _ in results["more"]),
           at_least=PAIRS - 1)


if __name__ == "__main__":
    main()
