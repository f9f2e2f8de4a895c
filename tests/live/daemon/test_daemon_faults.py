"""What goes wrong on a server, and that the daemon rides it out."""

import json
import os
import random
import shutil
import signal
import socket
import struct
import time

import pytest

from support.daemon import eventually, length_ms, own_server
from support.tools import PLUMBLINE, build, plumbline

SNAPSHOT_REQUEST = b"PLB1" + struct.pack("<Iq", 0, 10**12)


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        made.spawn(build("chain.c", tmp_path), "600")
        yield made


def named_length_ms(window):
    return int(window.name.partition("Z-")[2].partition("ms")[0])


def assert_still_working(server):
    newest = set(server.windows())
    server.await_more("samples_total", 20)
    eventually(lambda: set(server.windows()) - newest)
    assert server.snapshot("2s").stacks("chain")


def test_sigkill_at_any_moment_leaves_whole_windows_and_a_restart_goes_on(server):
    delays, kept = random.Random(1), []
    for _ in range(5):
        server.start(window="100ms")
        server.await_more("windows_total")
        time.sleep(delays.uniform(0, 0.2))
        finished = server.metric("windows_total")
        server.signal(signal.SIGKILL)
        server.daemon.wait()
        assert len(server.windows()) >= len(kept) + finished and set(kept) <= set(server.windows())
        kept = server.windows()
    profile = server.extract()
    assert profile.stderr == "" and len(profile.markers("Not recorded", "chain")) == 4


def test_a_store_that_is_removed_is_made_again(server):
    server.start()
    server.await_more("windows_total")
    shutil.move(server.store, server.store.with_name("moved"))
    assert_still_working(server)


def test_a_reload_applies_new_settings_and_keeps_the_history(server):
    server.start()
    server.await_more("windows_total", 3)
    server.configure("store: {directory: second}", "sampling: {rate: 400}")
    server.signal(signal.SIGHUP)
    eventually(lambda: "Sampling at 400 Hz" in server.log())
    assert "Reloaded d.yaml, with changes to sampling.rate, continuous.store.directory.\n" \
        in server.log()
    eventually(lambda: len(os.listdir(server.folder / "second")) > 1)
    profile = server.snapshot("1m")
    assert {1, 2} <= set(profile.threads("^chain$")[0]["samples"]["weight"])
    assert len(profile.threads("^chain$")) == 1


@pytest.mark.parametrize("continuous, rest, cause", [
    ("", "sampling: {rat: 5}", "d.yaml:1: sampling.rat: unknown key"),
    ("", "targets: {pids: [4194303]}", "4194303"),
    ("store: {directory: chain/below}", "", "chain/below"),
    ("control_socket: d.yaml", "", "d.yaml is not a socket"),
    ("push: {url: 'http://127.0.0.1:1', credentials_file: absent}", "", "credentials in absent"),
])
def test_a_bad_reload_keeps_the_old_settings(server, continuous, rest, cause):
    server.start()
    server.configure(continuous, rest)
    server.signal(signal.SIGHUP)
    eventually(lambda: "the old settings stay" in server.log())
    assert cause in server.log()
    server.configure()
    count = len(server.windows())
    eventually(lambda: len(server.windows()) > count + 1)
    assert_still_working(server)
    assert (server.metric("rate_hertz"), server.metric("failed_reloads_total")) == (200, 1)


@pytest.mark.parametrize("other, message", [
    ("--control-socket=other", "another daemon is using the store store"),
    ("--store=other", "another daemon is using control"),
])
def test_a_second_daemon_is_refused(server, other, message):
    server.start()
    with open(server.folder / "second.log", "w") as log:
        assert server.spawn(PLUMBLINE, "daemon", "-c", "d.yaml", "--listen=", other,
                            stderr=log).wait(60) == 1
    assert message in (server.folder / "second.log").read_text()
    assert_still_working(server)


def test_a_corrupt_window_is_named_and_skipped(server):
    server.start()
    server.await_more("windows_total", 5)
    server.stop()
    cut, empty = server.windows()[1], server.windows()[3]
    lost = sum(server.ask("convert", path).stacks("chain").total() for path in (cut, empty))
    total = server.extract().stacks("chain").total()
    cut.write_bytes(cut.read_bytes()[:-50])
    empty.write_bytes(b"")
    profile = server.extract()
    assert cut.name in profile.stderr and empty.name in profile.stderr
    assert profile.stacks("chain").total() == total - lost
    assert len(profile.markers("Not recorded", "chain")) == 2
    report = json.loads(plumbline("report", "--json", profile.path).stdout)
    missing_ms = named_length_ms(cut) + named_length_ms(empty)
    assert report["summary"]["unrecorded_ms"] == pytest.approx(missing_ms, abs=20)
    assert [(row["count"], row["total_ms"]) for row in report["markers"]
            if row["marker"] == "Not recorded"] == [(2, report["summary"]["unrecorded_ms"])]


def test_chunks_dropped_behind_a_stalled_disk_are_reported_as_lost_time(server):
    shim = build("stalled_sync.c", server.folder, "-shared", "-fPIC")
    server.start(window="100ms", environment={"LD_PRELOAD": str(shim)})
    (server.folder / "stalled").touch()
    server.await_more("dropped_chunks_total", 3)
    (server.folder / "stalled").unlink()
    eventually(lambda: "have caught up" in server.log())
    dropped = server.metric("dropped_chunks_total")
    server.stop()
    path = server.extract().path
    summary = json.loads(plumbline("report", "--json", path).stdout)["summary"]
    stored_ms = sum(map(named_length_ms, server.windows()))
    assert summary["unrecorded_ms"] >= 90 * dropped
    assert summary["unrecorded_ms"] + stored_ms == pytest.approx(summary["duration_ms"], rel=0.02)
    assert "Lost: nothing" not in plumbline("report", path).stdout


def test_stalled_and_strange_clients_hold_up_nobody(server, monkeypatch):
    monkeypatch.chdir(server.folder)
    server.start()
    host, port = server.address.split(":")
    clients = []
    for words in [b"", b"PL", b"GET / HTTP/1.0\r\n\r\n", SNAPSHOT_REQUEST] * 3:
        clients.append(socket.socket(socket.AF_UNIX))
        clients[-1].connect("control")
        clients[-1].sendall(words)
    for words in b"", b"GET /metr", b"GET /debug/pprof/profile?seconds=300 HTTP/1.0\r\n\r\n":
        clients.append(socket.create_connection((host, port)))
        clients[-1].sendall(words)
    assert_still_working(server)
    assert b"another protocol" in clients[2].recv(1000, socket.MSG_WAITALL)
    server.stop()
    for client in clients:
        client.close()


def test_a_snapshot_from_a_daemon_that_dies_is_an_error_and_no_file(server):
    server.start()
    server.signal(signal.SIGSTOP)
    client = server.spawn(PLUMBLINE, "snapshot", "-c", "d.yaml", "-o", "x.json")
    time.sleep(0.3)
    server.signal(signal.SIGKILL)
    assert client.wait(60) == 1 and not (server.folder / "x.json").exists()


@pytest.mark.parametrize("kind, seconds", [
    ("step", 400 * 86400), ("step", -3600), ("suspend", 3600)])
def test_a_clock_step_or_suspend_starts_a_window_with_the_right_date(server, kind, seconds):
    shim = build("stepped_clock.c", server.folder, "-shared", "-fPIC")
    server.start("store: {directory: store, pack: 0}", window="10m",
                 environment={"LD_PRELOAD": str(shim)})
    server.await_more("samples_total", 30)
    (server.folder / kind).write_text(str(seconds))
    before = eventually(server.windows)[0]
    server.await_more("samples_total", 30)
    recent = server.snapshot("10m")
    assert recent.stacks("chain").total() >= (20 if kind == "suspend" else 50)
    assert kind == "step" or length_ms(recent) < 60_000
    server.stop()
    (after,) = set(server.windows()) - {before}
    starts = [server.ask("convert", path).meta["startTime"] / 1000 for path in (before, after)]
    assert starts[1] - starts[0] == pytest.approx(seconds, abs=30)
    assert plumbline("report", after).stdout
    assert server.extract().stacks("chain").total() == \
        sum(server.ask("convert", path).stacks("chain").total() for path in (before, after))
