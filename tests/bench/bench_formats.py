"""The two containers, and `report` against profiler-cli, on a real profile of a million samples.

The profile is of gcc and clang compiling this project. It is recorded once and kept under build/.
"""

import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from measure import PLUMBLINE, ROOT, Usage, heading, interleaved, measure, spread, target

FOLDER = ROOT / "build/bench/formats"
PROFILER_CLI = ROOT / "build/node/node_modules/.bin/profiler-cli"
RATE_HZ = 10_000
SAMPLES = 1_000_000
ROUNDS = 3


def compile_until(cpu_s: float) -> None:
    """The recorded load: two compilers at a time, until they have used this much CPU."""
    sources = sorted((ROOT / "user").glob("*/*.c"))
    for level, source in itertools.cycle(itertools.product(("-O2", "-Os", "-O3"), sources)):
        flags = [level, "-g", "-D_GNU_SOURCE", "-Iuser", "-Iinclude", "-Iarch", "-Ibuild/generated",
                 "-c", str(source), "-o", os.devnull]
        for child in [subprocess.Popen([compiler, *flags], cwd=ROOT, stderr=subprocess.DEVNULL)
                      for compiler in ("gcc", "clang")]:
            child.wait()
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        if used.ru_utime + used.ru_stime > cpu_s:
            return


def convert(source: Path, name: str, *flags: str) -> Usage:
    return measure([PLUMBLINE, "convert", source, "-o", FOLDER / name, *flags])


def recording() -> Path:
    path = FOLDER / "recording.jslb"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        print("Recording the profile; this takes a minute or two, once.", flush=True)
        measure([PLUMBLINE, "record", "-F", str(RATE_HZ), "-o", path, "--", sys.executable, "-B",
                 __file__, str(1.1 * SAMPLES / RATE_HZ)])
    return path


def survey(source: Path) -> tuple[int, float]:
    """The number of samples, and how many milliseconds in a tenth of them are taken."""
    convert(source, "whole.json")
    tree = json.loads((FOLDER / "whole.json").read_bytes())
    (FOLDER / "whole.json").unlink()
    print(f"{tree['shared']['stackTable']['length']} stacks, {len(tree['threads'])} threads")
    times_ms = sorted(time_ms for thread in tree["threads"]
                      for time_ms in itertools.accumulate(thread["samples"]["timeDeltas"]))
    return len(times_ms), times_ms[len(times_ms) // 10] - tree["meta"]["profilingStartTime"]


def client(path: Path) -> Usage:
    """Load, and ask for one thread's functions. CPU time and memory are the daemon's.

    `profile info` would be closer to `report`, but takes minutes with thousands of threads.
    """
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
            load_s = time.monotonic() - start
            if failed or ask("thread", "functions"):
                raise RuntimeError(f"profiler-cli cannot read {path}")
            wall_s = time.monotonic() - start
            (state,) = Path(session).glob("*.json")
            daemon = Path(f"/proc/{json.loads(state.read_text())['pid']}")
            user_s, system_s = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in
                                (daemon / "stat").read_text().rpartition(")")[2].split()[11:13])
            peak_kib = (daemon / "status").read_text().partition("VmHWM:")[2].split()[0]
        finally:
            ask("stop", "--all")
    return Usage(wall_s, user_s, system_s, int(peak_kib) * 1024, str(load_s))


def report(path: Path) -> Usage:
    return measure([PLUMBLINE, "report", path])


def median(runs: Sequence[Usage], figure: Callable[[Usage], float]) -> float:
    return statistics.median(figure(run) for run in runs)


def compare_sizes(source: Path, sample_count: int) -> None:
    heading("Reading the recording and writing it")
    for kind in ("jslb", "json.gz", "jslb.gz", "pb.gz"):
        used = convert(source, f"whole.{kind}")
        print(f"{kind:8} {(FOLDER / f'whole.{kind}').stat().st_size / 1e6:6.2f} MB, "
              f"{used.cpu_s / sample_count * 1e6:.2f} us of CPU a sample")
    sizes = [(FOLDER / f"whole.{kind}").stat().st_size for kind in ("jslb.gz", "json.gz")]
    target(".jslb.gz / .json.gz, size", sizes[0] / sizes[1], at_most=0.75)


def compare_readers() -> None:
    heading("profiler-cli and report")
    wholes = ("whole.json.gz", "whole.jslb.gz")
    runs = interleaved(
        {f"client {name}": partial(client, FOLDER / name) for name in wholes}
        | {f"report {name}": partial(report, FOLDER / name) for name in (*wholes, "tenth.jslb.gz")},
        ROUNDS)
    for name, used in runs.items():
        print(f"{name:22} wall {spread([run.wall_s for run in used])} s, "
              f"CPU {spread([run.cpu_s for run in used])} s, "
              f"{median(used, lambda run: run.peak_bytes) / 2**20:.0f} MiB")

    def ratio(ours: str, theirs: str, figure: Callable[[Usage], float]) -> float:
        return median(runs[ours], figure) / median(runs[theirs], figure)

    target("profiler-cli's load, .jslb.gz / .json.gz", at_most=1, value=ratio(
        "client whole.jslb.gz", "client whole.json.gz", lambda run: float(run.output)))
    for name in wholes:
        target(f"profiler-cli / report, time, {name}", at_least=5,
               value=ratio(f"client {name}", f"report {name}", lambda run: run.wall_s))
        target(f"report / profiler-cli, memory, {name}", at_most=1,
               value=ratio(f"report {name}", f"client {name}", lambda run: run.peak_bytes))
    target("report, all the samples / a tenth, CPU", at_most=12,
           value=ratio("report whole.jslb.gz", "report tenth.jslb.gz", lambda run: run.cpu_s))


def main() -> None:
    heading("A large real profile")
    source = recording()
    # In a child, as a process's peak memory is passed on to those that it starts.
    with ProcessPoolExecutor(1) as pool:
        sample_count, tenth_ms = pool.submit(survey, source).result()
    target("samples", sample_count, at_least=SAMPLES)
    convert(source, "tenth.jslb.gz", "--to", f"{tenth_ms / 1000:.3f}")
    compare_sizes(source, sample_count)
    compare_readers()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compile_until(float(sys.argv[1]))
    else:
        main()
