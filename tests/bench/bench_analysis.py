"""Instruction analysis against the truth, with every table and symbol hidden from it.

On this machine's architecture, real programs are single-stepped, and each instruction is judged by
a shadow call stack. On both, the analysis of real libraries is compared with their CFI.
"""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from library_work import prepare
from measure import TOOLS, heading, target

STEPS = 50_000
BURST_STEPS = 1500
STRIDE = 7
# The CFI must be true to be an oracle. That of hand-written code in x86_64's C library (the mpn
# routines) and in aarch64's loader (the lazy-binding trampolines) is not.
LIBRARIES = {
    "x86_64": ("/usr/lib/x86_64-linux-gnu", ["libz.so.1", "libzstd.so.1", "libsqlite3.so.0",
                                             "libgcrypt.so.20", "libcrypto.so.3",
                                             "libstdc++.so.6"]),
    "aarch64": ("/usr/aarch64-linux-gnu/lib", ["libc.so.6", "libm.so.6", "libstdc++.so.6",
                                               "libgomp.so.1", "libgcc_s.so.1", "libitm.so.1"]),
}


def count(name: str, command: list[str | Path], folder: Path | None = None) -> Counter[str]:
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
    counts: Counter[str] = Counter(json.loads(done.stdout))
    print(f"{name:22}", ", ".join(f"{number} {kind}" for kind, number in counts.items()),
          flush=True)
    return counts


def conclude(name: str, counts: Counter[str]) -> None:
    wrong = counts["wrong"] + counts["wrong_register"]
    judged = counts["right"] + wrong + counts["refused"]
    target(f"{name}, % right of {judged}", 100 * counts["right"] / judged, at_least=99.5)
    target(f"{name}, % wrong", 100 * wrong / judged, at_most=0.01)


def main() -> None:
    heading("Single-stepped programs")
    stepper: list[str | Path] = [TOOLS / "analysis_stepper", "-n", str(STEPS)]
    total = count("ls", [*stepper, "ls", "-lR", "/usr/include"])
    with tempfile.TemporaryDirectory() as folder:
        for name, work in prepare(Path(folder)).items():
            total += count(name, [*stepper, "-b", str(BURST_STEPS), "-l", work.library,
                                  *work.command], Path(folder))
    conclude("stepped", total)
    for arch, (place, names) in LIBRARIES.items():
        heading(f"{arch} libraries against their CFI, every {STRIDE}th instruction")
        total = Counter()
        for name in names:
            total += count(name, [TOOLS / "analysis_against_cfi", "-e", str(STRIDE),
                                  Path(place, name)])
        conclude(arch, total)


if __name__ == "__main__":
    main()
