"""What attributes add to a sample: in the interrupt, as the program sees it, and in Plumbline."""

import functools
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import PLUMBLINE, PROGRAMS, ROOT, heading, interleaved, measure, target
from peers import isolated

ROUNDS = 3
RATE_HZ = 20000
SECONDS = 2
KINDS = {"scopes": "Two attributes from marker.h", "context": "A thread context with a route",
         "ids": "The same, with a new trace in every sample"}


class Run(NamedTuple):
    """In microseconds for each sample. Half of the samples have attributes."""

    with_us: float
    without_us: float
    own_us: float


def run(folder: Path, kind: str, flag: str) -> Run:
    isolated([str(PLUMBLINE), "record", "-q", f"--rate={RATE_HZ}", "--no-off-cpu", flag,
              "-o", "p.json", "--", "sh", "-c", f"./interrupted {kind} {SECONDS} > times"], folder)
    with_ns, without_ns = map(float, (folder / "times").read_text().split())
    summary = json.loads(measure([PLUMBLINE, "report", "--json", "p.json"], folder).output)
    own_ms = next(entry["value"] for section in json.loads((folder / "p.json").read_text())
                  ["meta"]["extra"] if section["label"] == "Profiler cost"
                  for entry in section["entries"] if entry["label"] == "CPU time")
    return Run(with_ns / 1000, without_ns / 1000, 1000 * own_ms / summary["summary"]["samples"])


def main() -> None:
    heading("Microseconds that attributes add to a sample, over the same run without them")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", "-rdynamic", f"-I{ROOT}/include", f"-I{PROGRAMS}", "-o",
                        folder / "interrupted", PROGRAMS / "attributes/interrupted.c"], check=True)
        rivals = {kind: functools.partial(run, folder, kind, "--attributes") for kind in KINDS}
        rivals["off"] = functools.partial(run, folder, "none", "--no-attributes")
        results = interleaved(rivals, ROUNDS)
    off = Run._make(median(column) for column in zip(*results["off"]))
    print(f"With --no-attributes, an interrupt takes {off.with_us:.2f}, and its two halves differ "
          f"by {off.with_us - off.without_us:.2f}")
    for kind, what in KINDS.items():
        kernel_us = median(each.with_us - each.without_us for each in results[kind])
        own_us = 2 * (median(each.own_us for each in results[kind]) - off.own_us)
        print(f"{what}: {kernel_us:.2f} in the interrupt, {own_us:.2f} in Plumbline")
        target(what, kernel_us + own_us, at_most=0.5)
    unused_us = median(each.without_us for kind in KINDS for each in results[kind])
    target("An interrupt that finds none, over one with --no-attributes",
           unused_us / off.without_us, at_most=1.03)


if __name__ == "__main__":
    main()
