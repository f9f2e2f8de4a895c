"""Triggers on growth, and for one service or cgroup. An out-of-memory kill needs a guest."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.daemon import eventually, own_server
from support.tools import build, plumbline

QUICK = "after: 100ms, cooldown: 1h, memory_growth_period: 4s"
# Every 0.1 s, it takes 8 MiB more up to its limit, and reads 4 MiB more of a mapped file.
GROWER = """
import mmap, sys, time
with open(sys.argv[0] + ".data", "w+b") as file:
    file.truncate(int(sys.argv[2]) << 20)
    pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
kept = []
for step in range(6000):
    pages[step << 22:step + 1 << 22:4096]
    kept += [b"x" * (8 << 20)] * (8 * step < int(sys.argv[1]))
    time.sleep(0.1)
"""


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        yield made


def causes(server):
    done = plumbline("report", "--json", "--store", server.store, "--show=triggers")
    return [row["cause"] for row in json.loads(done.stdout)["triggers"]]


def grow(server, name, mib, mapped_mib=1):
    (server.folder / name).write_text(GROWER)
    server.spawn(sys.executable, name, str(mib), str(mapped_mib))


@pytest.mark.unsanitized("the daemon itself would grow enough to fire")
def test_growth_fires_but_neither_a_steady_level_nor_a_mapped_file_does(server):
    grow(server, "reader.py", 0, 128)
    server.spawn(sys.executable, "-c", "import time; x = b'x' * (64 << 20); print(flush=True);"
                 "time.sleep(600)", stdout=subprocess.PIPE).stdout.readline()
    server.start(f"triggers: {{memory_growth: 32MiB, {QUICK}}}")
    server.await_more("windows_total", 8)
    assert not causes(server)
    grow(server, "leak.py", 400)
    (cause,) = eventually(lambda: causes(server))
    assert cause.startswith("process ") and "(python3) grew by" in cause


def test_a_service_is_watched_under_the_name_that_reports_give_it(server):
    server.start(f"triggers: {{services: [checkout], cpu: 3%, memory_growth: 1GiB, {QUICK}}}")
    server.spawn("env", "OTEL_SERVICE_NAME=checkout", build("chain.c", server.folder), "600")
    assert "of service checkout" in eventually(lambda: causes(server), timeout_s=30)[0]


def test_only_the_named_service_fires(server):
    server.spawn(build("chain.c", server.folder, name="other"), "600")
    grow(server, "leak.py", 100)
    server.start(f"triggers: {{services: ['ap*'], cpu: 3%, memory_growth: 32MiB, {QUICK}}}")
    server.await_more("windows_total", 7)
    assert not causes(server)
    build("chain.c", server.folder, name="api")
    # Each run is far shorter than a scan.
    server.spawn("sh", "-c", "while ./api 0.02; do true; done")
    (cause,) = eventually(lambda: causes(server))
    assert cause.startswith("CPU use of service api at ")


@pytest.fixture
def cgroup():
    roots = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()
             if line.split()[2] == "cgroup2"]
    if os.geteuid() or not roots or not os.path.exists("/proc/pressure/cpu"):
        pytest.skip("needs root, cgroup v2 and pressure")
    path = Path(roots[0], f"plumbline-test-{os.getpid()}")
    yield path
    (path / "below").rmdir()
    path.rmdir()


def test_a_cgroup_that_is_made_later_fires_on_its_own_pressure(cgroup, server):
    crowd = f"for i in 1 2; do taskset -c {min(os.sched_getaffinity(0))} ./chain 600 & done; wait"
    build("chain.c", server.folder)
    server.spawn("sh", "-c", crowd)
    server.start(f"triggers: {{cgroups: [/{cgroup.name}], cpu_pressure: 20%, memory_growth: 1TiB, "
                 f"{QUICK}}}")
    server.await_more("windows_total", 4)
    (cgroup / "below").mkdir(parents=True)
    assert not causes(server)
    server.spawn("sh", "-c", f"echo 0 > {cgroup}/below/cgroup.procs; {crowd}")
    (cause,) = eventually(lambda: causes(server))
    assert cause.startswith(f"CPU pressure of cgroup /{cgroup.name} at ")
