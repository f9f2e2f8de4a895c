"""The daemon's store through kills and full disks, and the waits that it keeps."""

import json
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.daemon import eventually, own_server
from support.profiles import weight_of
from support.tools import PLUMBLINE, build, plumbline


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        yield made


def report(store, *arguments):
    done = plumbline("report", "--json", "--store", store, *arguments)
    assert not done.stderr
    return json.loads(done.stdout)


def folded(store):
    assert not plumbline("extract", "--store", store, "-o", store.parent / "out.folded").stderr
    return sorted((store.parent / "out.folded").read_text().splitlines())


def test_kills_at_random_steps_of_packing_leave_every_window_exactly_once(server):
    shim = build("sudden_death.c", server.folder, "-shared", "-fPIC")
    server.spawn(build("chain.c", server.folder), "600")
    account, draws = server.folder / "account", random.Random(23)
    account.mkdir()
    settings = "store: {directory: store, pack: 300ms, thin_after: 1s}"
    server.configure(settings, window="100ms")
    for call in ["rename", "unlink"] * 4:
        assert server.spawn("env", f"LD_PRELOAD={shim}", f"DEATH={call} {draws.randint(2, 12)}",
                            "ASAN_OPTIONS=verify_asan_link_order=0", PLUMBLINE, "daemon", "-q",
                            "-c", "d.yaml").wait(60) == -signal.SIGKILL
        assert folded(server.store) == folded(account)
    assert any(";leaf " in line for line in folded(account))
    plumbline("compact", "--store", server.store)
    assert len(server.windows()) < 4 and folded(server.store) == folded(account)


def on_small_disk(server):
    server.spawn("sh", "-c", "mkdir store; mount -t tmpfs -o size=1m none store").wait()
    server.store = Path(f"/proc/{server.init}/root{server.store}")
    server.spawn(build("chain.c", server.folder), "600")


def fill_disk(server):
    with open(server.store / "ballast", "wb", buffering=0) as ballast:
        ballast.write(bytes(1 << 20))


def test_a_full_disk_costs_the_oldest_windows_and_not_the_newest(server):
    on_small_disk(server)
    server.start("store: {directory: store, pack: 0}", window="100ms")
    server.await_more("windows_total", 6)
    fill_disk(server)
    earlier = set(server.windows())
    server.await_more("store_evictions_total", len(earlier) + 2)
    assert server.windows() and not earlier & set(server.windows())
    assert server.metric("store_failures_total") == 0
    assert server.log().count("oldest stored profiles are deleted") == 1


def test_what_a_full_disk_kept_out_is_written_when_there_is_room(server):
    on_small_disk(server)
    fill_disk(server)
    server.start("store: {directory: store, pack: 1s}\n  triggers: {after: 0}", window="100ms")
    server.await_more("store_failures_total", 3)
    server.signal(signal.SIGUSR1)
    server.await_more("store_failures_total", 4)
    assert server.log().count("No space left on device") == 2  # for windows, and for triggers
    server.signal(signal.SIGHUP)
    eventually(lambda: server.log().count("Sampling at") == 2)
    server.await_more("store_failures_total", 2)
    (server.store / "ballast").unlink()
    eventually(lambda: list(server.store.glob("*.pack")) and server.metric("triggers_total"))
    eventually(lambda: "can be written again" in server.log())
    remembered = server.snapshot("1h")
    server.stop()
    server.store = shutil.copytree(server.store, server.folder / "copy")
    survey = report(server.store, "--show=triggers")
    assert [row["cause"] for row in survey["triggers"]] == ["SIGUSR1"]
    assert len(survey["gaps"]) <= 1  # the reload
    stored = server.extract()
    assert stored.meta["startTime"] == remembered.meta["startTime"]
    assert not remembered.stacks("chain") - stored.stacks("chain")


def test_sampled_waits_agree_with_the_programs_own_account(server):
    build("waits.c", server.folder)
    server.start(rest="sampling: {rate: 200, off_cpu: true}", window="1s")
    short_s, long_s = map(float, server.spawn("./waits", "mixed", "40", stdout=subprocess.PIPE)
                          .communicate()[0].split())
    server.stop()
    profile = server.extract()
    stacks = profile.stacks("^waits$") + profile.stacks("^waits$", idle=True)
    # Among so many waits in one place, not every long one has its stack.
    assert weight_of(stacks, "long_nap") > 0
    assert weight_of(stacks, "long_nap|incomplete") / 200 >= 0.7 * long_s
    assert weight_of(stacks, "short_nap") / 200 == pytest.approx(short_s, rel=0.5)
    assert len(profile.markers("Blocked", "^waits$")) < 200, "of 16,000 waits"
    wakers = report(server.store, "--show=wakers", "--process=waits")["wakers"]
    assert any(row["waker"] == "interrupt" and row["blocked_ms"] > 20 for row in wakers)
