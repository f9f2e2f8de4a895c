"""Naming addresses: agreement with llvm-symbolizer, and CPU time and memory as ratios to it."""

import importlib
import statistics
import sys
import tempfile
from pathlib import Path

from measure import ROOT, Command, Usage, heading, interleaved, measure, spread, target

sys.path.append(str(ROOT / "tests"))
symbols = importlib.import_module("support.symbols")

ADDRESS_COUNT = 100_000
FEW_ADDRESSES = 200  # as a short recording has
ROUNDS = 3


def measure_alone(command: Command, addresses: Path) -> Usage:
    """A child of this large process would inherit its peak memory, so `time` starts the command."""
    usage = measure(["/usr/bin/time", "-f", "%M", "sh", "-c", 'exec "$@" >/dev/null', "sh",
                     *command], stdin=addresses)
    return usage._replace(peak_bytes=1024 * int(usage.output.split()[-1]))


def compare_cost(program: Path, addresses: list[int], folder: Path) -> None:
    listing = folder / "addresses"
    listing.write_text(symbols.address_lines(addresses))
    results = interleaved({
        "plumbline": lambda: measure_alone([symbols.SYMBOLIZE, program], listing),
        "llvm-symbolizer": lambda: measure_alone(["llvm-symbolizer", f"--obj={program}"], listing),
    }, ROUNDS)
    seconds = [[usage.cpu_s for usage in runs] for runs in results.values()]
    mebibytes = [[usage.peak_bytes / 2**20 for usage in runs] for runs in results.values()]
    for name, cpu, memory in zip(results, seconds, mebibytes):
        print(f"       {name}: {spread(cpu)} s, {spread(memory)} MiB")
    for what, (ours, theirs) in [("CPU time", seconds), ("peak memory", mebibytes)]:
        target(f"{what} for {len(addresses)} addresses, as a ratio",
               statistics.median(ours) / statistics.median(theirs), at_most=1)


def compare(name: str, program: Path, symbol_file: Path, folder: Path) -> None:
    heading(f"Names in {name}")
    addresses = symbols.code_addresses(symbol_file, ADDRESS_COUNT)
    answers, _ = symbols.symbolize(program, addresses)
    differing = symbols.disagreements(answers, symbols.oracle(symbol_file, addresses), symbol_file)
    for kind, pairs in differing.items():
        print(f"       {len(pairs)} differ in {kind}, such as {pairs[0][0].address:#x}")
    target(f"percent of {len(addresses)} addresses that agree",
           100 - 100 * sum(map(len, differing.values())) / len(addresses), at_least=99.9)
    compare_cost(program, addresses, folder)
    compare_cost(program, addresses[::len(addresses) // FEW_ADDRESSES], folder)


def main(folder: Path) -> None:
    libc = symbols.system_library("libc.so.6")
    compare("glibc", libc, symbols.by_build_id("/usr/lib/debug", libc), folder)
    libasan = symbols.system_library("libasan.so")
    compare("gcc's libasan (C++)", libasan, libasan, folder)
    rust = symbols.build_rust_store(folder)
    compare("a Rust program", rust, rust, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
