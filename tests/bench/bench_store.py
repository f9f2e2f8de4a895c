"""The store: its size with waits on, what those cost Redis, and questions about a week.

Arguments pick parts: `make` and `redis` record some minutes of that load, `week` makes a week of
the last recording of `make`, and `slowdown` times Redis. Recordings stay in build/bench/.
"""

import gzip
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import workloads
from bench_daemon import LOADS, MIB, RATE_HZ, WINDOW_S, cpu_s, on_every_cpu, running, status_mib
from measure import PLUMBLINE, ROOT, Usage, heading, interleaved, measure, spread, target
from peers import OWN_PID_NAMESPACE

RECORDINGS = ROOT / "build/bench"
DAY_S, WEEK_WINDOWS = 86400, 10080
WEEK_START_S = 20000 * DAY_S
# Windows, speed, and MB a day. Redis does the same throughout, so an hour's samples are taken 100
# times as fast. A pack of a few minutes shares less than one of an hour, so make's errs upward.
DAYS = {"make": (int(os.environ.get("MINUTES", 15)), 1, 50), "redis": (60, 100, 20)}
SLOWDOWN_ROUNDS, REQUESTS = 21, 150_000


def size_bytes(store: Path) -> int:
    return sum(path.stat().st_size for path in store.iterdir())


def window_name(unix_s: int) -> str:
    return time.strftime(f"%Y%m%dT%H%M%S.000Z-{WINDOW_S * 1000}ms.jslb.gz", time.gmtime(unix_s))


def repeat(recording: Path, store: Path, first_s: int, count: int) -> None:
    """Fill a store with a recording's windows, in turn, each dated anew."""
    windows = [gzip.decompress(path.read_bytes()) for path in sorted(recording.iterdir())]
    store.mkdir(exist_ok=True)
    for number, window in zip(range(count), itertools.cycle(windows)):
        unix_s = first_s + number * WINDOW_S
        dated, found = re.subn(rb'(?<="startTime":)\d{13}', b"%d000" % unix_s, window, count=1)
        assert found
        (store / window_name(unix_s)).write_bytes(gzip.compress(dated, 1))


def day(name: str) -> None:
    minutes, speed, at_most = DAYS[name]
    cpus, seconds = len(os.sched_getaffinity(0)), minutes * WINDOW_S / speed
    heading(f"{minutes} windows of {name} on each of {cpus} CPUs, with waits on")
    with running("--off-cpu", "--store-pack=0", f"--rate={RATE_HZ * speed}",
                 f"--window={WINDOW_S / speed}s") as (daemon, folder):
        pid, begin_cpu_s = daemon.process.pid, cpu_s(daemon.process.pid)
        load = subprocess.Popen(on_every_cpu(LOADS[name]), cwd=folder, start_new_session=True,
                                env=os.environ | {"MAKEFLAGS": ""})
        time.sleep(seconds)
        while load.poll() is None and daemon.metric("windows_total") < minutes:
            time.sleep(0.1)
        if load.poll() is not None:
            raise RuntimeError(f"the {name} load failed")
        busy_s = daemon.metric("samples_total") / (RATE_HZ * speed)
        print(f"the load had {busy_s / (cpus * seconds):.0%} of the machine, and the figures are "
              "scaled to all of it")
        if speed == 1:
            print(f"       the daemon took {(cpu_s(pid) - begin_cpu_s) / busy_s:.2%} of the CPUs, "
                  f"and {status_mib(pid, 'VmHWM'):.0f} MiB")
        os.killpg(load.pid, signal.SIGKILL)
        load.wait()
        for stale in [name, "week"] if name == "make" else [name]:
            shutil.rmtree(RECORDINGS / stale, ignore_errors=True)
        shutil.copytree(daemon.store, RECORDINGS / name)
        store, scale = folder / "day", cpus * DAY_S / (busy_s * speed) / 1e6
        repeat(RECORDINGS / name, store, WEEK_START_S, len(os.listdir(RECORDINGS / name)))
        print(f"       MB a day as windows: {size_bytes(RECORDINGS / name) * scale:.1f}")
        measure([PLUMBLINE, "compact", "--store", store])
        target("MB a day, packed", size_bytes(store) * scale, at_most=at_most)
        measure([PLUMBLINE, "compact", "--store", store, "--thin-after=1s"])
        print(f"       MB a day, thinned: {size_bytes(store) * scale:.1f}")


def slowdown() -> None:
    heading("Redis and its benchmark on one CPU, under the daemon over none")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.prepare(folder)

        def request_s() -> float:
            command = ["taskset", "-c", str(max(os.sched_getaffinity(0))),
                       *workloads.redis(REQUESTS)]
            return workloads.workload_cpu_s(measure(command, folder)) / REQUESTS

        def under(flag: str) -> float:
            with running(flag):
                return request_s()

        results = interleaved({"none": request_s, "waits": lambda: under("--off-cpu")},
                              SLOWDOWN_ROUNDS)
    ratios = [each / base for each, base in zip(results["waits"], results["none"])]
    print(f"CPU time for a request: {spread(ratios)}")
    target("with waits on", median(ratios), at_most=1.02)


def week_store() -> Path:
    """Made once. As in a daemon's store, the last hour is not packed yet."""
    store = RECORDINGS / "week"
    if not store.exists():
        if not (RECORDINGS / "make").exists():
            day("make")
        unfinished = RECORDINGS / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        repeat(RECORDINGS / "make", unfinished, WEEK_START_S, WEEK_WINDOWS - 60)
        packing = measure([PLUMBLINE, "compact", "--store", unfinished])
        print(f"packing an hour: {packing.cpu_s / 167:.2f} s of CPU, "
              f"{packing.peak_bytes / MIB:.0f} MiB")
        repeat(RECORDINGS / "make", unfinished, WEEK_START_S + 7 * DAY_S - 3600, 60)
        unfinished.rename(store)
    return store


def week() -> None:
    heading(f"A week of {WEEK_WINDOWS} windows, repeating those of make")
    store = week_store()
    end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(WEEK_START_S + 7 * DAY_S))

    def ask(hours: float, *arguments: str) -> Usage:
        return measure([PLUMBLINE, "report", "--store", store, "--to", end,
                        f"--last={hours}h", *arguments])

    for question, arguments, limit_s in [
            ("a function's trend", ["--show=trend", "--function=main"], 1),
            ("each service's trend", ["--show=trend", "--group-by=service"], 1),
            ("the top functions", ["--show=self,total"], 5),
            ("the whole report", ["--limit=10"], 5)]:
        whole, tenth = ask(168, *arguments), ask(16.8, *arguments)
        target(f"{question}, s of CPU", whole.cpu_s, at_most=limit_s)
        target("  MiB", whole.peak_bytes / MIB, at_most=150)
        target("  memory, over that for a tenth of the range",
               whole.peak_bytes / tenth.peak_bytes, at_most=1.5)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*OWN_PID_NAMESPACE, sys.executable, "-B", *sys.argv])
    for part in sys.argv[1:] or [*DAYS, "week", "slowdown"]:
        {"week": week, "slowdown": slowdown}.get(part, lambda: day(part))()
