"""Pushing to Pyroscope, against a stand-in on loopback."""

import signal
import socket
import ssl
from collections import Counter

import pytest

from support.daemon import eventually, own_server
from support.pyroscope import StandIn, read_request
from support.tools import BUILD, build, need, run


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        made.spawn(build("chain.c", tmp_path), "600")
        yield made


@pytest.fixture
def receiver():
    stand_in = StandIn()
    yield stand_in
    stand_in.awake.set()
    stand_in.server_close()
    assert not stand_in.violations


def push_to(receiver, more="", scheme="http"):
    return f"push: {{url: '{scheme}://127.0.0.1:{receiver.server_port}/', {more}}}"


def assert_all_arrived(server, receiver):
    server.stop()
    assert receiver.stacks("chain") == server.extract().stacks("chain", kernel=True)


def test_every_stored_sample_arrives_with_its_labels(server, receiver):
    receiver.serve()
    server.start(push_to(receiver, "tenant: a, labels: {region: é}"))
    server.await_more("pushed_total", 3)
    server.snapshot("1s")
    assert_all_arrived(server, receiver)
    labels, _, headers = next(each for each in receiver.accepted if each[0]["process"] == "chain")
    labels.pop("container", None)
    assert labels == {"__name__": "process_cpu", "service_name": "chain", "process": "chain",
                      "host": socket.gethostname(), "region": "é"}
    assert (headers["X-Scope-OrgID"], headers["Authorization"]) == ("a", None)


@pytest.mark.parametrize("count, name_bytes", [(16001, 1), (3000, 1000)])
def test_a_large_window_is_split_at_the_servers_limits(tmp_path, count, name_bytes):
    run(BUILD / "tests/tools/push_requests", count, name_bytes, cwd=tmp_path)
    requests = [read_request(path.read_bytes()) for path in tmp_path.iterdir()]
    assert 1 < len(requests) <= 4
    assert {(labels["service_name"], labels["container"]) for labels, _ in requests} == \
        {("kworker", "c0ffee")}
    assert sum((stacks for _, stacks in requests), Counter()) == \
        {f"{i + 1:0{name_bytes}}": 2 for i in range(count)}


def test_tls_is_verified_and_credentials_come_from_their_file(server, receiver):
    need("openssl")
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "ca", cwd=server.folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.folder / "ca", server.folder / "key")
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    receiver.serve()
    (server.folder / "secret").write_text("\ufeffuser:pass\r\n")
    server.start(push_to(receiver, "credentials_file: secret", "https"))
    eventually(lambda: "certificate" in server.log())
    assert not receiver.attempts
    server.configure(push_to(receiver, "credentials_file: secret, ca_file: ca, service: s, "
                                       "labels: [host=h]", "https"))
    server.signal(signal.SIGHUP)
    assert eventually(lambda: receiver.accepted)[0][2]["Authorization"] == "Basic dXNlcjpwYXNz"
    (server.folder / "secret").write_text("token\n")
    eventually(lambda: receiver.accepted[-1][2]["Authorization"] == "Bearer token")
    assert_all_arrived(server, receiver)
    assert receiver.accepted[-1][0].items() >= {"service_name": "s", "host": "h"}.items()


@pytest.mark.parametrize("status", [None, 429, 503])
def test_nothing_is_lost_in_a_short_outage(server, receiver, status):
    if status:
        receiver.status = status
        receiver.serve()
    server.start(push_to(receiver))
    server.await_more("push_failures_total", 2)
    assert len(set(receiver.attempts)) <= 1
    receiver.status = 200
    if not status:
        receiver.serve()
    eventually(lambda: "accepted again" in server.log())
    assert server.log().count("http://") == 1
    assert_all_arrived(server, receiver)


def test_a_refused_request_is_not_sent_again(server, receiver):
    receiver.status = 400
    receiver.serve()
    server.start(push_to(receiver))
    server.await_more("push_dropped_total", 3)
    server.stop()
    assert len(set(receiver.attempts)) == len(receiver.attempts)
    assert server.log().count("status 400") == 1


def test_a_stalled_receiver_holds_up_neither_sampling_nor_the_exit(server, receiver):
    receiver.awake.clear()
    receiver.serve()
    server.start(push_to(receiver, "queue_size: 4KiB, timeout: 10m"), window="100ms")
    server.await_more("push_dropped_total", 5)
    assert 0 < server.metric("push_queue_bytes") <= 4096 and len(receiver.attempts) == 1
    assert server.snapshot("500ms").stacks("chain")
    server.stop()
    assert not server.extract().markers("Not recorded")
