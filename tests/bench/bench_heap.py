"""What --heap costs, and whether it finds the same bytes, beside heaptrack."""

import functools
import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import workloads
from measure import PLUMBLINE, PROGRAMS, heading, interleaved, measure, spread, target
from peers import RATE_HZ, isolated, plumbline_command

ROUNDS = 3
# For comparing bytes: finer than the default, so that a bias of a few percent would show.
INTERVAL_BYTES = 32 << 10
TOP_SITES = 5
SQL = """create table t(a integer primary key, b text, c real);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
    insert into t select i, printf('%0*d', i % 200, i * 7919), i / 3.0 from n;
    create index by_b on t(b);
    select count(*), sum(length(upper(b) || c)) from t group by a % 3;"""
ALLOCATORS: dict[str, list[str]] = {
    "glibc": [], "jemalloc": ["-ljemalloc"], "tcmalloc": ["-ltcmalloc_minimal"],
    "mimalloc": ["-lmimalloc"]}

# Bytes by stack, whose functions are innermost first.
Bytes = Counter[tuple[str, ...]]


def with_heap(command: Sequence[str], *options: str) -> list[str]:
    return plumbline_command(command, RATE_HZ, "--heap", *options)


def pair_ns(folder: Path, command: Sequence[str]) -> float:
    return workloads.figure(isolated(command, folder), "pair ns: ")


def added_us(folder: Path, compiler: str, flags: Sequence[str]) -> list[float]:
    measure([compiler, "-O2", PROGRAMS / "heap/pairs.c", "-o", "pairs", *flags], folder)
    times = interleaved({"alone": functools.partial(pair_ns, folder, ["./pairs"]),
                         "probed": functools.partial(pair_ns, folder, with_heap(["./pairs"]))},
                        ROUNDS)
    return [(probed - alone) / 1000 for alone, probed in zip(*times.values())]


def compare_pairs(folder: Path) -> None:
    for name, flags in ALLOCATORS.items():
        added = added_us(folder, "gcc", flags)
        target(f"{name}, µs added to a malloc and free, {spread(added)}", median(added),
               at_most=1.5)
        print(f"       and to a new and delete: {spread(added_us(folder, 'g++', flags))}")


def bare(name: str) -> str:
    """The two tools spell parameters and templates differently."""
    return re.split(r"(?<=\w)[(<]", name)[0].split()[-1] if name else ""


def heaptrack_bytes(folder: Path) -> tuple[Bytes, Bytes]:
    """Allocated and leaked. heaptrack_print gives no allocated bytes, so this reads its file."""
    strings, functions, traces = [""], [""], [(0, 0)]
    kinds: list[tuple[int, int]] = []
    made: Counter[int] = Counter()
    freed: Counter[int] = Counter()
    for line in measure(["zstd", "-dc", "peer.zst"], folder).output.splitlines():
        kind, *words = line.split(" ", 2 if line[:1] == "s" else -1)
        if kind == "s":
            strings.append(words[1])
        elif kind == "i":
            functions.append(bare(strings[int(words[2], 16)]) if len(words) > 2 else "")
        elif kind in ("t", "a"):
            (traces if kind == "t" else kinds).append((int(words[0], 16), int(words[1], 16)))
        elif kind in ("+", "-"):
            (made if kind == "+" else freed)[int(words[0], 16)] += 1
    allocated, leaked = Bytes(), Bytes()
    for number, (size, trace) in enumerate(kinds):
        stack = []
        while trace:
            address, trace = traces[trace]
            stack.append(functions[address])
        allocated[tuple(stack)] += size * made[number]
        leaked[tuple(stack)] += size * (made[number] - freed[number])
    return allocated, leaked


def own_bytes(folder: Path, name: str) -> Bytes:
    measure([PLUMBLINE, "convert", "own.json.gz", "--measure", name, "-o", "own.folded"], folder)
    found = Bytes()
    for line in (folder / "own.folded").read_text().splitlines():
        stack, _, weight = line.rpartition(" ")
        found[tuple(map(bare, stack.split(";")[::-1]))] += int(weight)
    return found


def by_site(stacks: Bytes, known: set[str]) -> Counter[str]:
    """A site is the innermost two functions that both tools have named, above the allocator."""
    sites: Counter[str] = Counter()
    for stack, size in stacks.items():
        sites[" < ".join([name for name in stack if name in known][:2])] += size
    return sites


def compare_sites(name: str, ours: Bytes, theirs: Bytes, known: set[str]) -> None:
    own_sites, worst = by_site(ours, known), 0.0
    for site, size in [("all", theirs.total()), *by_site(theirs, known).most_common(TOP_SITES)]:
        own = ours.total() if site == "all" else own_sites[site]
        worst = max(worst, abs(own - size) / math.sqrt(max(size, INTERVAL_BYTES) * INTERVAL_BYTES))
        print(f"  {own / 2**20:8.1f} MiB {name}, heaptrack {size / 2**20:8.1f}  {site}")
    target(f"  {name}, the largest difference in standard errors", worst, at_most=3.5)


def compare_program(folder: Path, name: str, command: Sequence[str]) -> None:
    rivals = {"alone": command, "plumbline": with_heap(command),
              "heaptrack": ["heaptrack", "-o", "peer", *command]}
    runs = interleaved({tool: functools.partial(isolated, words, folder)
                        for tool, words in rivals.items()}, ROUNDS)
    ratios = {tool: [each.wall_s / alone.wall_s for each, alone in zip(runs[tool], runs["alone"])]
              for tool in ("plumbline", "heaptrack")}
    print(f"{name}, elapsed time over that alone ({spread([r.wall_s for r in runs['alone']])} s): "
          + ", ".join(f"{tool} {spread(values)}" for tool, values in ratios.items()))
    isolated(with_heap(command, f"--heap-interval={INTERVAL_BYTES}"), folder)
    allocated, leaked = heaptrack_bytes(folder)
    ours = own_bytes(folder, "allocated")
    known = {function for function in set().union(*ours) & set().union(*allocated)
             if function and not re.search("alloc|^new|^operator", function, re.IGNORECASE)}
    compare_sites("allocated", ours, allocated, known)
    compare_sites("retained", own_bytes(folder, "retained"), +leaked, known)


def main() -> None:
    heading("Recording the heap")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare_pairs(folder)
        if not shutil.which("heaptrack"):
            print("heaptrack is not installed, so there is nothing to compare with")
            return
        # heaptrack follows no child, and clang, unlike gcc, compiles without one.
        (folder / "large.cc").write_text(workloads.SOURCE)
        compare_program(folder, "SQLite", ["sqlite3", ":memory:", SQL])
        compare_program(folder, "A compile", ["clang++", "-fintegrated-cc1", "-c", "large.cc"])


if __name__ == "__main__":
    main()
