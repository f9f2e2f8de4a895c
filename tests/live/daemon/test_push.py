"""Pushing to Pyroscope, against a stand-in on loopback."""

import signal
import socket
import ssl
from collections import Counter

import pytest

from support.certificates import make_certificate
from support.daemon import eventually, own_server
from support.otlp import Collector
from support.pyroscope import StandIn
from support.services import make_services, stored_services
from support.tools import build, plumbline


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        made.spawn(build("chain.c", tmp_path), "600")
        yield made


@pytest.fixture
def receiver():
    with StandIn() as stand_in:
        yield stand_in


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
    assert labels.items() >= {"__name__": "process_cpu", "process": "chain", "region": "é",
                              "host": socket.gethostname()}.items()
    assert (headers["X-Scope-OrgID"], headers["Authorization"]) == ("a", None)


def test_every_measure_arrives(server, receiver):
    receiver.serve()
    server.start(push_to(receiver), rest="sampling: {rate: 200, events: [page-faults]}")
    server.spawn("/usr/bin/python3", "-c", "b'x' * (300 << 20)").wait()
    server.stop()
    plumbline("extract", "--store", server.store, "-p", "python3", "--measure", "page-faults",
              "-o", folded := server.folder / "faults.folded")
    stored = sum(int(line.split()[-1]) for line in folded.read_text().splitlines())
    assert receiver.stacks("python3", "page_faults").total() == stored > 0
    assert {labels["__name__"] for labels, _, _ in receiver.accepted} == \
        {"process_cpu", "page_faults"}


@pytest.mark.parametrize("status, count", [(429, 500), (400, 20)])
def test_a_refused_service_costs_the_others_nothing(tmp_path, status, count):
    with own_server(tmp_path) as server, StandIn(flush_s=0.5) as receiver:
        receiver.refused = {"service7": status}
        run_all = make_services(tmp_path, count)
        server.start(push_to(receiver), rest="sampling: {rate: 2000}", window="10m")
        server.spawn("sh", "-c", run_all).wait()
        server.signal(signal.SIGHUP)
        eventually(lambda: server.log().count("Sampling at") == 2)
        # Only now, since a reload gives up on slow requests and sends them again.
        receiver.serve()
        stored = stored_services(server)
        del stored["service7"]
        assert len(stored) >= 0.9 * count
        eventually(lambda: not stored - receiver.totals() and "of service7" in server.log())
        assert all(receiver.totals()[name] == total for name, total in stored.items())
        assert receiver.copies < 64 and len(receiver.attempts) < 100
        eventually(lambda: status == 400 or server.metric("push_refused_series") == 1)
        assert server.metric("push_dropped_total") == (status == 400)
        assert ("dropped a profile of service7" in server.log()) == (status == 400)


def test_nothing_is_lost_while_the_credentials_are_rotated(server, receiver):
    receiver.authorization = "Bearer new"
    receiver.serve()
    (server.folder / "secret").write_text("old")
    server.start(push_to(receiver, "credentials_file: secret"))
    eventually(lambda: "status 401" in server.log())
    (server.folder / "secret").write_text("new")
    eventually(lambda: "accepted again" in server.log())
    assert_all_arrived(server, receiver)


def test_tls_is_verified_and_credentials_come_from_their_file(server, receiver):
    make_certificate(server.folder)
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
    eventually(lambda: "http://" in server.log())  # a limit is logged once it is traced to a series
    receiver.status = 200
    if not status:
        receiver.serve()
    eventually(lambda: "accepted again" in server.log())
    assert server.log().count("http://") == 1
    assert_all_arrived(server, receiver)


def test_a_request_that_is_barred_is_dropped_with_one_warning(server, receiver):
    receiver.status = 403
    receiver.serve()
    server.start(push_to(receiver))
    server.await_more("push_failures_total", 3)
    server.stop()
    assert len(set(receiver.attempts)) == len(receiver.attempts)
    assert server.log().count("dropped") == server.log().count("status 403") == 1


def test_a_stalled_receiver_holds_up_neither_sampling_nor_the_exit(server, receiver):
    receiver.awake.clear()
    receiver.serve()
    server.start(push_to(receiver, "queue_size: 4KiB, timeout: 10m"), window="100ms")
    server.await_more("push_dropped_total", 5)
    assert 0 < server.metric("push_queue_bytes") <= 4096 and len(receiver.attempts) == 8
    assert server.snapshot("500ms").stacks("chain")
    server.stop()
    assert "queue_size allows" in server.log() and "the daemon has stopped" in server.log()
    assert not server.extract().markers("Not recorded")


def test_every_stored_sample_reaches_a_collector_through_an_outage(server):
    with Collector() as collector:
        collector.status = 503
        collector.serve()
        server.start(push_to(collector, "protocol: otlp, service: s, labels: {cloud.region: é}"))
        eventually(lambda: "status 503: come back" in server.log())
        collector.status = 200
        eventually(lambda: "accepted again" in server.log())
        server.stop()
        found = [each for each in collector.samples()
                 if each.resource["process.executable.name"] == "chain"]
    stacks = Counter()
    for each in found:
        stacks[each.stack] += each.value / 5e6
    assert stacks == server.extract().stacks("chain", kernel=True)
    assert found[0].resource.items() >= {"service.name": "s", "cloud.region": "é",
                                         "host.name": socket.gethostname()}.items()
    assert "process.pid" not in found[0].resource
    assert found[0].attributes == {"thread.name": "chain"}


@pytest.mark.parametrize("status, words", [(200, "rejected 2 of the profiles: too old"),
                                           (500, "status 500: come back")])
def test_what_a_collector_refuses_is_logged_and_not_sent_again(server, status, words):
    with Collector() as collector:
        collector.status, collector.rejects = status, True
        collector.serve()
        server.start(push_to(collector, "protocol: otlp"))
        server.await_more("push_dropped_total", 2)
        assert server.log().count(words) == 1
        assert len(set(collector.attempts)) == len(collector.attempts)
