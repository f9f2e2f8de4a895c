"""The two containers, and `report` against profiler-cli, on a real profile of a million samples.

The profile is of clang-tidy and flake8 at work. It is recorded once and kept under build/.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measure import (PLUMBLINE, PROGRAMS, ROOT, TOOLS, Usage, heading, interleaved, measure,
                     spread, target)

FOLDER = ROOT / "build/bench/formats"
PROFILER_CLI = ROOT / "build/node/node_modules/.bin/profiler-cli"
RATE_HZ = 20_000
SAMPLES = 1_000_000
ROUNDS = 3


def lint(cpu_s: int) -> None:
    """The recorded load: two linters, each with more work than it can do in this much CPU time."""
    sources = sorted(map(str, (ROOT / "user").glob("*/*.c")))
    commands = [
        ["clang-tidy", "--quiet", *sources * 10, "--", "-D_GNU_SOURCE", "-Iuser", "-Iinclude",
         "-Iarch", "-Ibuild/generated"],
        [sys.executable, "-m", "flake8", "--jobs=1", *[sysconfig.get_path("stdlib")] * 60],
    ]
    for child in [subprocess.Popen(["prlimit", f"--cpu={cpu_s}", *command], cwd=ROOT,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                  for command in commands]:
        child.wait()


def convert(source: Path, name: str, *flags: str) -> Usage:
    return measure([PLUMBLINE, "convert", source, "-o", FOLDER / name, *flags])


def recording() -> Path:
    path = FOLDER / "linters.jslb"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        print("Recording the profile; this takes some minutes, once.", flush=True)
        # At this rate such deep stacks are thinned, to about a quarter.
        measure([PLUMBLINE, "record", "-F", str(RATE_HZ), "-o", path, "--", sys.executable, "-B",
                 __file__, str(round(2.6 * SAMPLES / RATE_HZ))])
    return path


class Survey(NamedTuple):
    sample_count: int
    thread_count: int
    tenth_ms: float  # in which the first tenth of the samples are taken


def survey(source: Path) -> Survey:
    convert(source, "whole.json")
    tree = json.loads((FOLDER / "whole.json").read_bytes())
    (FOLDER / "whole.json").unlink()
    print(f"clang-tidy and flake8: {tree['shared']['stackTable']['length']} stacks, "
          f"{len(tree['threads'])} threads")
    times_ms = sorted(time_ms for thread in tree["threads"]
                      for time_ms in itertools.accumulate(thread["samples"]["timeDeltas"]))
    return Survey(len(times_ms), len(tree["threads"]),
                  times_ms[len(times_ms) // 10] - tree["meta"]["profilingStartTime"])


def daemon_usage(session: Path, start: float) -> Usage:
    wall_s = time.monotonic() - start
    (state,) = session.glob("*.json")
    daemon = Path(f"/proc/{json.loads(state.read_text())['pid']}")
    user_s, system_s = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in
                        (daemon / "stat").read_text().rpartition(")")[2].split()[11:13])
    peak_kib = (daemon / "status").read_text().partition("VmHWM:")[2].split()[0]
    return Usage(wall_s, user_s, system_s, int(peak_kib) * 1024, "")


def client(path: Path, thread_count: int) -> dict[str, Usage]:
    """What profiler-cli has used once it has loaded, and once it has listed the functions."""
    with tempfile.TemporaryDirectory(prefix="pcli-") as session:
        def ask(*words: str | Path) -> int:
            return subprocess.run([PROFILER_CLI, *words], capture_output=True, env=os.environ | {
                "PROFILER_CLI_SESSION_DIR": session, "PROFILER_CLI_NO_SYMBOLICATE": "1",
            }).returncode

        start = time.monotonic()
        try:
            failed = ask("load", path)
            # On a busy machine `load` stops waiting for its daemon, which starts all the same.
            while failed and time.monotonic() < start + 120:
                failed = ask("status")
            loaded = daemon_usage(Path(session), start)
            if failed or ask("thread", "functions", "--limit", "20", "--thread",
                             ",".join(f"t-{i}" for i in range(thread_count))):
                raise RuntimeError(f"profiler-cli cannot read {path}")
            return {"load": loaded, "load and query": daemon_usage(Path(session), start)}
        finally:
            ask("stop", "--all")


def report(path: Path) -> dict[str, Usage]:
    return {"report": measure([PLUMBLINE, "report", path])}


def writing_us(source: Path, name: str) -> float:
    return float(measure([TOOLS / "time_writing", source, FOLDER / name]).output)


def compare_sizes(source: Path) -> None:
    heading("Writing it")
    for kind in ("jslb", "json.gz", "jslb.gz", "pb.gz"):
        cost_us = writing_us(source, f"whole.{kind}")
        print(f"{kind:8} {(FOLDER / f'whole.{kind}').stat().st_size / 1e6:6.2f} MB, "
              f"{cost_us:.2f} us of CPU a sample")
        if kind == "jslb.gz":
            target("writing .jslb.gz, us of CPU a sample", cost_us, at_most=1)
    sizes = [(FOLDER / f"whole.{kind}").stat().st_size for kind in ("jslb.gz", "json.gz")]
    target(".jslb.gz / .json.gz, size", sizes[0] / sizes[1], at_most=0.8)


def compare_readers(thread_count: int) -> None:
    heading("profiler-cli and report")
    print("The query is `thread functions` over all threads at once; `report` prints that and\n"
          "its other sections. The client's CPU time and memory are those of its daemon alone.")
    wholes = ("whole.json.gz", "whole.jslb.gz")
    rounds = interleaved(
        {f"client {name}": partial(client, FOLDER / name, thread_count) for name in wholes}
        | {f"ours {name}": partial(report, FOLDER / name) for name in (*wholes, "tenth.jslb.gz")},
        ROUNDS)
    runs = {f"{step} {rival.split()[1]}": [steps[step] for steps in results]
            for rival, results in rounds.items() for step in results[0]}
    for name, used in runs.items():
        print(f"{name:28} wall {spread([run.wall_s for run in used])} s, "
              f"CPU {spread([run.cpu_s for run in used])} s, "
              f"{statistics.median(run.peak_bytes for run in used) / 2**20:.0f} MiB")

    def ratio(above: str, below: str, figure: str) -> float:
        medians: list[float] = [statistics.median(getattr(run, figure) for run in runs[name])
                                for name in (above, below)]
        return medians[0] / medians[1]

    for clock, figure in (("wall", "wall_s"), ("CPU", "cpu_s")):
        target(f"profiler-cli's load, .jslb.gz / .json.gz, {clock}", at_most=1,
               value=ratio("load whole.jslb.gz", "load whole.json.gz", figure))
        for name in wholes:
            target(f"profiler-cli / report, {name}, {clock}", at_least=5,
                   value=ratio(f"load and query {name}", f"report {name}", figure))
    for name in wholes:
        target(f"report / profiler-cli, {name}, memory", at_most=1,
               value=ratio(f"report {name}", f"load and query {name}", "peak_bytes"))
    target("report, all the samples / a tenth, CPU", at_most=12,
           value=ratio("report whole.jslb.gz", "report tenth.jslb.gz", "cpu_s"))


def compare_parsers(source: Path) -> None:
    heading("The short cut through arrays of numbers")
    convert(source, "whole.json")
    runs = [measure([TOOLS / "time_parsing", FOLDER / "whole.json"]).output.split()
            for _ in range(ROUNDS)]
    (FOLDER / "whole.json").unlink()
    yajl_ms, ours_ms = (min(map(float, times)) for times in zip(*runs))
    target("building our tree / yajl only checking the text, CPU", ours_ms / yajl_ms, at_most=1)


def time_shallow_profile() -> None:
    heading("Writing .json.gz for one shallow loop, sampled at the default rate")
    measure(["cc", "-O2", "-g", PROGRAMS / "chain.c", "-o", FOLDER / "chain"])
    ways: dict[str, list[str]] = {"samples alone": ["--no-off-cpu"], "with waits and markers": []}
    for name, flags in ways.items():
        measure([PLUMBLINE, "record", *flags, "-o", FOLDER / "chain.jslb", "--", FOLDER / "chain",
                 "12"])
        target(f"{name}, us of CPU a sample", at_most=0.4,
               value=writing_us(FOLDER / "chain.jslb", "chain.json.gz"))


def main() -> None:
    heading("A large real profile")
    source = recording()
    # In a child, as a process's peak memory is passed on to those that it starts.
    with ProcessPoolExecutor(1) as pool:
        sample_count, thread_count, tenth_ms = pool.submit(survey, source).result()
    target("samples", sample_count, at_least=SAMPLES)
    convert(source, "tenth.jslb.gz", "--to", f"{tenth_ms / 1000:.3f}")
    compare_sizes(source)
    compare_readers(thread_count)
    compare_parsers(source)
    time_shallow_profile()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        lint(int(sys.argv[1]))
    else:
        main()
