"""`plumbline open`, asked as the viewer asks. The browser is a script that notes its arguments."""

import contextlib
import gzip
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from support.client import opened
from support.made_up import MadeUp, frame
from support.profiles import record
from support.running import wait_until
from support.tools import PLUMBLINE, PROGRAMS, build, need, need_root, plumbline, run

NOBODY = 65534
DEBUG_ID = "A" * 33


class Server:
    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().strip()
        assert self.link, process.stderr.read()
        self.base = urlsplit(unquote(self.link.partition("?symbolServer=")[2]))

    def request(self, method, path, body=None, headers=()):
        with contextlib.closing(http.client.HTTPConnection(self.base.netloc, timeout=60)) as link:
            link.request(method, path, body, dict(headers))
            response = link.getresponse()
            response.body = response.read()
        return response

    def ask(self, route, **members):
        response = self.request("POST", self.base.path + route,
                                json.dumps({"debugName": "app", "debugId": DEBUG_ID} | members))
        assert response.status == 200
        return json.loads(response.body)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        errors = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, errors
        return errors


@contextlib.contextmanager
def serving(*arguments, **variables):
    environment = {"PATH": os.environ["PATH"], "BROWSER": "true", "DISPLAY": ":0"} | variables
    with subprocess.Popen([PLUMBLINE, "open", *arguments], env=environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


class Program:
    """A build of chain.c, and a profile that lists it with its own source and a private file."""

    def __init__(self, folder, prefix=""):
        need(prefix + "gcc")
        self.source, self.private = folder / "chain.c", folder / "private.txt"
        self.binary, self.tools = folder / "app", prefix
        shutil.copy(PROGRAMS / "chain.c", self.source)
        self.private.write_text("private")
        self.build()

    def build(self):
        self.compile("-O2")
        symbol = re.search(r"(\w+) (\w+) t leaf$", run("nm", "-S", self.binary).stdout, re.M)
        self.address, self.size = int(symbol[1], 16), int(symbol[2], 16)
        made = MadeUp().thread([([frame("leaf", file=str(file), line=1, address=self.address)], 1)
                                for file in (self.source, self.private)])
        made.lib_details["app"] = {
            "path": str(self.binary), "breakpadId": DEBUG_ID,
            "codeId": re.search(r"Build ID: (\w+)", run("readelf", "-n", self.binary).stdout)[1]}
        self.profile = made.save(self.binary.with_name("profile.json"))

    def compile(self, level):
        run(self.tools + "gcc", level, "-g", f"-I{PROGRAMS}", self.source, "-o", self.binary)

    def ask_source(self, server, file):
        return server.ask("/source/v1", moduleOffset=hex(self.address), file=str(file))

    def ask_assembly(self, server, address=None):
        return server.ask("/asm/v1", startAddress=hex(self.address if address is None else address),
                          size="0x1", continueUntilFunctionEnd=True)


@pytest.fixture
def folder():
    """Unlike pytest's own, another user can enter it."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)


@pytest.fixture
def profile(folder):
    return MadeUp().thread([("main", 1)]).save(folder / "plain.json")


def stand_in_browser(folder):
    script = folder / "xdg-open"
    script.write_text(f'#!/bin/sh\ncd {folder} && echo "$(id -u) $*" >new && mv new seen\n')
    script.chmod(0o755)
    return script


def seen_by_browser(folder):
    deadline = time.monotonic() + 30
    while not (folder / "seen").exists():
        assert time.monotonic() < deadline, "the browser was not started"
        time.sleep(0.02)
    return (folder / "seen").read_text().split()


def test_the_link_leads_the_viewer_to_the_files_own_bytes(profile):
    profile.write_bytes(gzip.compress(profile.read_bytes()))
    with serving(profile) as server:
        url = unquote(re.match(r"https://profiler\.firefox\.com/from-url/([^/]+)/\?",
                               server.link)[1])
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/profile\.json", url)
        response = server.request("GET", urlsplit(url).path)
        assert response.body == profile.read_bytes()
        assert response.headers["Access-Control-Allow-Origin"] == "*"
        preflight = server.request("OPTIONS", server.base.path + "/asm/v1",
                                   headers={"Access-Control-Request-Headers": "content-type"})
        assert preflight.status == 204
        assert preflight.headers["Access-Control-Allow-Headers"] == "content-type"
        assert "ssh" not in server.stop()


def test_nothing_is_served_or_revealed_without_this_runs_token(profile):
    with serving(profile) as server, serving(profile) as other:
        token = server.base.path
        for path in ["/", "/profile.json", f"{other.base.path}/profile.json", token[:-1],
                     f"{token[:-1]}/profile.json"]:
            response = server.request("GET", path)
            assert (response.status, response.body) == (404, b"")
            assert "Access-Control-Allow-Origin" not in response.headers
        assert server.request("GET", f"{token}/../plain.json").status == 404


def test_the_browser_is_xdg_open_or_the_users_choice(folder, profile):
    script = stand_in_browser(folder)
    with serving(profile, BROWSER="", PATH=f"{folder}:{os.environ['PATH']}") as server:
        assert seen_by_browser(folder)[1:] == [server.link]
    (folder / "seen").unlink()
    with serving(profile, "--viewer", "http://127.0.0.1:1/", BROWSER=f"{script} -w") as server:
        assert seen_by_browser(folder)[1:] == ["-w", server.link]
        assert server.link.startswith("http://127.0.0.1:1/from-url/")


def test_a_missing_browser_is_a_warning_and_is_not_sought_when_unwanted(profile):
    with serving(profile, BROWSER="/no/such") as server:
        assert server.request("GET", server.base.path + "/profile.json").status == 200
        assert "cannot start /no/such" in server.stop()
    with serving(profile, "--no-browser", BROWSER="/no/such") as server:
        assert "cannot start" not in server.stop()


def test_over_ssh_it_prints_the_port_forward_and_starts_no_browser(profile):
    with serving(profile, BROWSER="", PATH="/no/such",
                 SSH_CONNECTION="127.0.0.2 5000 127.0.0.3 2222") as server:
        port, text = server.base.port, server.stop()
    assert re.search(rf"ssh -N -L {port}:127.0.0.1:{port} -p 2222 \S+@127.0.0.3\n", text)
    assert "cannot start" not in text


def test_under_sudo_the_browser_and_every_file_belong_to_the_invoking_user(folder):
    need_root()
    program = Program(folder)
    with serving(program.profile, BROWSER=str(stand_in_browser(folder)), SUDO_UID=str(NOBODY),
                 SUDO_GID=str(NOBODY)) as server:
        assert seen_by_browser(folder)[0] == str(NOBODY)
        assert "source" in program.ask_source(server, program.source)
        program.source.chmod(0o600)
        assert "Permission denied" in program.ask_source(server, program.source)["error"]


def test_a_source_is_served_only_if_the_binarys_debug_information_names_it(folder):
    program = Program(folder)
    with serving(program.profile) as server:
        assert program.ask_source(server, program.source) == {"source": program.source.read_text()}
        assert "does not name" in program.ask_source(server, program.private)["error"]
        assert "has no source" in program.ask_source(server, program.profile)["error"]
        program.source.unlink()
        os.mkfifo(program.source)
        assert "cannot open" in program.ask_source(server, program.source)["error"]


def test_another_build_of_the_binary_is_refused(folder):
    program = Program(folder)
    program.compile("-O1")
    with serving(program.profile) as server:
        for reply in program.ask_source(server, program.source), program.ask_assembly(server):
            assert "not the build that was recorded" in reply["error"]


@pytest.mark.parametrize("tools", ["x86_64-linux-gnu-", "aarch64-linux-gnu-"])
def test_assembly_has_the_functions_instructions_where_llvm_finds_them(folder, tools):
    need("llvm-objdump")
    program = Program(folder, tools)
    listing = run("llvm-objdump", "--disassemble-symbols=leaf", "--no-show-raw-insn",
                  program.binary).stdout
    offsets = [int(text, 16) - program.address for text in re.findall(r"^ +(\w+):", listing, re.M)]
    with serving(program.profile) as server:
        reply = program.ask_assembly(server)
        assert reply["startAddress"] == hex(program.address)
        assert [offset for offset, _ in reply["instructions"]] == [
            offset for offset in offsets if offset < program.size]
        assert "ret" in [text for _, text in reply["instructions"]]
        assert "no code" in program.ask_assembly(server, 1 << 30)["error"]


def test_a_binary_that_is_cut_short_during_a_request_is_an_error_and_not_the_end(folder):
    program = Program(folder)
    with program.source.open("a") as source:
        source.write('__asm__(".pushsection .text.zz; .zero 4 << 20; .popsection");')
    program.build()
    whole = program.binary.read_bytes()

    def is_mapped():
        return str(program.binary) in Path(f"/proc/{server.process.pid}/maps").read_text()

    def ask_and_truncate():
        program.binary.write_bytes(whole)
        reply = pool.submit(server.ask, "/asm/v1", startAddress=hex(program.address),
                            size="0x100000")
        wait_until(lambda: is_mapped() or reply.done())
        os.truncate(program.binary, 0)
        return reply.result().get("error", "")

    with serving(program.profile) as server, ThreadPoolExecutor() as pool:
        assert any("rewritten while" in ask_and_truncate() for _ in range(20))
        server.stop()


def test_bad_requests_get_errors_and_the_server_lives_on(profile):
    with serving(profile) as server:
        for route in "/source/v1", "/asm/v1":
            for body in [b"", b"\xff", b"[" * 30000 + b"]" * 30000, b'{"file":1,"size":null}',
                         b'{"file":"\\ud800","moduleOffset":"0","startAddress":"-1","size":"1"}']:
                reply = server.request("POST", server.base.path + route, body)
                assert list(json.loads(reply.body)) == ["error"]
        with pytest.raises(ConnectionError):
            server.request("POST", server.base.path + "/asm/v1", b" " * 70000)
        assert server.request("GET", server.base.path + "/profile.json").status == 200
        server.stop()


def test_a_damaged_profile_or_a_port_in_use_is_named(profile):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in plumbline(
            "open", "--no-browser", "--port", taken.getsockname()[1], profile, status=1).stderr
    assert "--port" in plumbline("open", "--port", "70000", profile, status=2).stderr
    profile.write_text(profile.read_text()[:-20])
    assert "plain.json" in plumbline("open", "--no-browser", profile, status=1).stderr


def test_the_real_client_shows_a_recordings_source_and_assembly(tmp_path):
    path = record(tmp_path, build("chain.c", tmp_path)).path
    with serving(path) as server, opened(server.base.geturl() + "/profile.json") as client:
        [leaf] = [function["functionHandle"] for function in
                  client.json("thread", "functions")["functions"] if function["name"] == "leaf"]
        text = client.text("function", "annotate", leaf, "--mode", "all",
                           "--symbol-server", server.base.geturl())
    assert "spin(seconds);" in text and re.search(r"\bret\b", text), text
