"""The built-in page, as the daemon serves it."""

import contextlib
import http.client
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.browser import chromium
from support.daemon import eventually, own_server
from support.page import Page, reported_functions
from support.tools import build, plumbline

ALLOWED = "listen_page: true\n  listen_token_file: token\n  listen_page_hosts: [profiles.test]"


@pytest.fixture
def server(tmp_path):
    (tmp_path / "token").write_text("sesame")
    with own_server(tmp_path) as made:
        yield made


def ask(server, route, method="POST", **headers):
    connection = http.client.HTTPConnection(server.address, timeout=60)
    try:
        connection.request(method, route, headers={"Authorization": "Bearer sesame"} | headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_a_browser_with_the_token_explores_the_store(server):
    server.start(ALLOWED)
    server.spawn(build("chain.c", server.folder), "60")
    eventually(lambda: len(server.windows()) >= 4)
    with chromium() as browser:
        page = Page(browser, f"http://any:sesame@{server.address}/page")
        page.drag_chart(0.1, 0.9)
        assert page.functions() == reported_functions(
            "--store", server.store, *(f"--{part}" for part in page.fragment.split("&")))
        assert "chain" in page.text("#legend")
    assert "serves no source files" in ask(server, "/page/source?file=chain.c")[1]
    assert ask(server, "/page/", "GET", Authorization="Bearer other")[0] == 401
    assert ask(server, "/page/start", Authorization="")[0] == 401
    assert ask(server, "/page/start", Origin="http://127.0.0.1:1")[0] == 403
    assert "listen_page_hosts" in ask(server, "/page/start", Host="other.test")[1]
    assert ask(server, "/page/start", Host="profiles.test")[0] == 200
    assert ask(server, "/page/start", Origin="https://profiles.test")[0] == 200


def test_a_stuck_question_delays_neither_sampling_nor_a_reload_that_ends_the_page(server):
    def stop_answerer():
        for children in Path(f"/proc/{server.pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for pid in children.read_text().split():
                    if b"answer" in Path(f"/proc/{pid}/cmdline").read_bytes():
                        os.kill(int(pid), signal.SIGSTOP)
                        eventually(lambda: state_of(pid) in "TZ")
                        return state_of(pid) == "T" and pid

    def state_of(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]

    server.start(ALLOWED)
    eventually(server.windows)
    with ThreadPoolExecutor() as pool:
        pid = None
        while not pid:
            reply = pool.submit(ask, server, "/page/data")
            while not (pid or reply.done()):
                pid = stop_answerer()
        count = len(server.windows())
        eventually(lambda: len(server.windows()) > count + 1)
        assert not reply.done()
        server.configure("listen_token_file: token")
        server.signal(signal.SIGHUP)
        eventually(lambda: server.log().count("Sampling at") == 2, timeout_s=30)
    assert not Path(f"/proc/{pid}").exists()
    assert ask(server, "/page/", "GET")[0] == 404


def test_the_page_needs_a_token_and_a_store(tmp_path):
    for keys, needed in [("store: {directory: s}", "continuous.listen_token_file"),
                         ("listen_token_file: t", "continuous.store.directory")]:
        (tmp_path / "d.yaml").write_text(
            f"continuous: {{listen: '127.0.0.1:1', listen_page: true, {keys}}}")
        assert f"needs {needed}" in plumbline("check", "-c", tmp_path / "d.yaml", status=2).stderr
