"""What the daemon costs on busy machines at its defaults, beside perf; and a soak.

Arguments pick parts: `gcc`, `make`, `redis` or `soak`. CPU time is that of the profilers' own
processes: the timer interrupt and the BPF programs are charged to the sampled threads.
"""

import contextlib
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from measure import PLUMBLINE, PROGRAMS, ROOT, heading, target
from peers import OWN_PID_NAMESPACE

MIB = 1 << 20
RATE_HZ, WINDOW_S = 19, 60
SOAK_PROCESSES, SOAK_WINDOWS, SOAK_BATCH, SOAK_STORE_BYTES = 200_000, 1000, 1000, MIB
# A copy of each runs on every CPU, held there, until it is killed. Only a failure ends it.
LOADS = {
    # Some 15 processes a second, with deep and varied stacks: the costly kind of busy.
    "gcc": f"""cd {ROOT}; while :; do for source in user/*/*.c; do
        gcc -O2 -g -w -D_GNU_SOURCE -DPLUMBLINE_VERSION='"0"' -Iuser -Iinclude -Iarch \\
            -Ibuild/generated -c {ROOT}/$source -o /dev/null
        done; done""",
    "make": f"while :; do make -s -C {ROOT} BUILD=$PWD/build > /dev/null; rm -r build; done",
    "redis": """redis-server --port 0 --unixsocket socket --save '' > /dev/null &
        until [ -S socket ]; do kill -0 $!; sleep 0.01; done
        redis-benchmark -s socket -l -r 100000 -t set,get,incr,lpush,lpop,hset,zadd > /dev/null""",
}


class Daemon:
    def __init__(self, folder: Path, *flags: str) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.store = folder / "store"
        self.process = subprocess.Popen(
            [PLUMBLINE, "daemon", "-q", "--store=store", "--control-socket=control",
             f"--listen={self.address}", *flags], cwd=folder)
        while self.process.poll() is None:
            with contextlib.suppress(OSError):
                self.metric("samples_total")
                return
            time.sleep(0.1)
        raise RuntimeError("the daemon did not start")

    def metric(self, name: str) -> float:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.address}/metrics") as response:
            lines = response.read().decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.split()[0].endswith(name))

    def store_bytes(self) -> int:
        total = 0
        for path in self.store.glob("*ms.*"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total


@contextlib.contextmanager
def running(*flags: str) -> Iterator[tuple[Daemon, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), *flags)
        try:
            yield daemon, Path(folder)
        finally:
            daemon.process.terminate()
            daemon.process.wait()


def status_mib(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def cpu_s(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def on_every_cpu(script: str) -> list[str]:
    """A command that ends when one of the copies does."""
    copies = [f'mkdir {cpu}; (cd {cpu}; exec taskset -c {cpu} sh -ec "$0") &'
              for cpu in os.sched_getaffinity(0)]
    return ["bash", "-c", " ".join([*copies, "wait -n"]), script]


def cost(name: str) -> None:
    cpus = len(os.sched_getaffinity(0))
    heading(f"The daemon at its defaults, with {name} on each of {cpus} CPUs")
    perf = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(RATE_HZ), "--call-graph",
            "dwarf,65528", "-o", "perf.data", "--"] if shutil.which("perf") else []
    with running() as (daemon, folder):
        pid, begin_s, begin_cpu_s = daemon.process.pid, time.monotonic(), cpu_s(daemon.process.pid)
        load = subprocess.Popen([*perf, *on_every_cpu(LOADS[name])], cwd=folder,
                                env=os.environ | {"MAKEFLAGS": ""}, start_new_session=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            load.wait(WINDOW_S)
        while load.poll() is None and not daemon.metric("windows_total"):
            time.sleep(0.2)
        wall_s, used_s = time.monotonic() - begin_s, cpu_s(pid) - begin_cpu_s
        if load.poll() is not None:
            raise RuntimeError(f"the {name} load failed")
        perf_s, perf_mib = cpu_s(load.pid), status_mib(load.pid, "VmHWM")
        os.killpg(load.pid, signal.SIGKILL)
        load.wait()
        print(f"the load had {daemon.metric('samples_total') / (RATE_HZ * cpus * wall_s):.0%} of "
              "the machine; below 90%, the figures are too low")
        target("% of the machine's CPU", 100 * used_s / (wall_s * cpus), at_most=0.1)
        target("peak resident MiB", status_mib(pid, "VmHWM"), at_most=40)
        print(f"       MiB of BPF maps: {daemon.metric('kernel_memory_bytes') / MIB:.1f}")
        if perf:
            print(f"against perf record, which leaves unwinding and names for later: "
                  f"CPU {used_s / perf_s:.2f}, memory {status_mib(pid, 'VmHWM') / perf_mib:.2f}, "
                  f"disk {daemon.store_bytes() / (folder / 'perf.data').stat().st_size:.4f}")


def run_batch(folder: Path, program: bytes, number: int) -> None:
    """Short runs of a program that the daemon has never seen, and that is then deleted."""
    path = folder / f"short{number}"
    path.write_bytes(program.replace(b"\xaa" * 20, number.to_bytes(20, "big")))
    path.chmod(0o700)
    subprocess.run(["xargs", "-n1", "-P4", path], input="0\n" * SOAK_BATCH, text=True, check=True)
    path.unlink()


def soak() -> None:
    heading(f"A soak of {SOAK_PROCESSES} short processes and {SOAK_WINDOWS} windows")
    with running("--rate=200", "--window=100ms", "--history-memory=256KiB",
                 f"--store-max-size={SOAK_STORE_BYTES}") as (daemon, folder):
        subprocess.run(["gcc", "-O2", "-static", f"-Wl,--build-id=0x{'aa' * 20}",
                        PROGRAMS / "chain.c", "-o", folder / "short"], check=True)
        own = Path(f"/proc/{daemon.process.pid}")
        series: dict[str, list[float]] = {"resident MiB": [], "descriptors": [], "mappings": []}
        batches = largest_store = 0
        while (batches * SOAK_BATCH < SOAK_PROCESSES
               or daemon.metric("windows_total") < SOAK_WINDOWS):
            batches += 1
            run_batch(folder, (folder / "short").read_bytes(), batches)
            subprocess.run([PLUMBLINE, "snapshot", "--control-socket=control", "--last=1s", "-o",
                            "now.folded"], cwd=folder, check=True, stderr=subprocess.DEVNULL)
            series["resident MiB"].append(status_mib(daemon.process.pid, "VmRSS"))
            series["descriptors"].append(len(os.listdir(own / "fd")))
            series["mappings"].append((own / "maps").read_text().count("\n"))
            largest_store = max(largest_store, daemon.store_bytes())
        print(f"{batches * SOAK_BATCH} processes, {daemon.metric('windows_total'):.0f} windows, "
              f"{daemon.metric('lost_events_total'):.0f} lost events, "
              f"{daemon.metric('dropped_chunks_total'):.0f} dropped chunks")
        for name, values in series.items():
            quarters = [statistics.median(values[i * batches // 4:(i + 1) * batches // 4])
                        for i in range(4)]
            print(f"       {name} by quarter:", *(f"{value:.1f}" for value in quarters))
            target(f"{name}, last quarter to second", quarters[3] / quarters[1], at_most=1.1)
        target("largest store to its limit", largest_store / SOAK_STORE_BYTES, at_most=1)


if __name__ == "__main__":
    if os.getpid() != 1:
        os.execvp("unshare", [*OWN_PID_NAMESPACE, sys.executable, "-B", *sys.argv])
    for part in sys.argv[1:] or [*LOADS, "soak"]:
        if part == "soak":
            soak()
        else:
            cost(part)
