"""Signals that the daemon has no use for, and what it tells the service manager."""

import signal
import socket

import pytest

from support.daemon import eventually, own_server


@pytest.fixture
def server(tmp_path, chain):
    with own_server(tmp_path) as made:
        made.spawn(chain, "600")
        yield made


def test_stray_signals_are_logged_and_sigquit_stores_the_open_window(server):
    server.start(window="10m")
    for number in signal.SIGUSR2, signal.SIGALRM, signal.SIGPROF, signal.SIGRTMIN:
        server.signal(number)
        eventually(lambda: f"signal {number:d} " in server.log())
    server.signal(signal.SIGQUIT)
    assert server.daemon.wait(60) == 0 and len(server.windows()) == 1


def test_systemd_is_notified_at_a_path_on_a_machine_without_its_library(server):
    assert server.spawn("sh", "-ec", """for library in /usr/lib/*/libsystemd.so.0; do
        mount --bind /dev/null "$library"; done""").wait() == 0
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(server.folder / "n"))
        manager.settimeout(60)
        server.start(environment={"NOTIFY_SOCKET": manager.getsockname()})
        assert manager.recv(100) == b"READY=1"
    server.stop()
