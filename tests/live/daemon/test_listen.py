"""Who may use the daemon's routes, and what a scraper gets from them."""

import base64
import http.client
import signal
import ssl
import urllib.error

import pytest

from support.certificates import make_certificate
from support.daemon import eventually, own_server
from support.pyroscope import read_pprof
from support.tools import build


@pytest.fixture
def server(tmp_path):
    with own_server(tmp_path) as made:
        yield made


def status(server, route, authorization=None, tls=None):
    connection = (http.client.HTTPSConnection(server.address, context=tls) if tls
                  else http.client.HTTPConnection(server.address))
    try:
        connection.request("GET", route,
                           headers={"Authorization": authorization} if authorization else {})
        return connection.getresponse().status
    finally:
        connection.close()


def test_all_but_the_health_check_needs_the_present_token(server):
    token = server.folder / "token"
    token.write_text("\ufeffsesame\r\n")
    server.start("listen_token_file: token")
    assert status(server, "/healthz") == 200
    for route in "/metrics", "/debug/pprof/profile?seconds=1", "/", "/nowhere":
        for wrong in None, "Bearer ", "Bearer sesam", "Bearer sesamee", "sesame", "Basic !":
            assert status(server, route, wrong) == 401
    assert status(server, "/metrics", "bearer sesame") == 200
    assert status(server, "/metrics", "Basic " + base64.b64encode(b"any:sesame").decode()) == 200
    token.write_text("")
    assert [status(server, "/metrics", each) for each in ("Bearer ", "Bearer sesame")] == [401, 401]
    assert server.log().count("token: it is empty") == 1
    token.write_text("new")
    assert status(server, "/metrics", "Bearer sesame") == 401
    assert status(server, "/metrics", "Bearer new") == 200


def test_tls_replaces_plain_http_unless_its_files_are_wrong(server):
    make_certificate(server.folder)
    server.start()
    server.configure("listen_certificate_file: key\n  listen_key_file: ca")
    server.signal(signal.SIGHUP)
    eventually(lambda: "PEM format" in server.log())
    eventually(lambda: answers(server))
    server.configure("listen_certificate_file: ca\n  listen_key_file: key")
    server.signal(signal.SIGHUP)
    eventually(lambda: server.log().count("Sampling at") == 2)
    tls = ssl.create_default_context(cafile=server.folder / "ca")
    assert status(server, "/metrics", tls=tls) == 200
    assert not answers(server)


def test_a_pull_is_filtered_by_its_query(server):
    for name in "one", "two":
        server.spawn(build("chain.c", server.folder, name=name), "600")
    server.start()

    def processes(query):
        profile = read_pprof(server.get(f"/debug/pprof/profile?seconds=1&{query}"))
        return {labels["process"] for _, _, labels in profile.samples}

    assert processes("process=one&thread=o*") == {"one"}
    assert processes("where=process%3Dtwo&where=process=one&whole") == {"one", "two"}
    assert processes("service=none") == set()
    for query, words in [("servce=a", "no parameter 'servce'"), ("where=a", "KEY=GLOB"),
                         ("whole=perhaps", "true or false"), ("seconds=1&measure=x", "'x'")]:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.get(f"/debug/pprof/profile?{query}")
        assert refusal.value.code == 400 and words in refusal.value.read().decode()


def answers(server):
    try:
        return status(server, "/healthz") == 200
    except (OSError, http.client.HTTPException):
        return False
