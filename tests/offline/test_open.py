"""`plumbline open`: its link, its browser, and its answers to the viewer."""

import gzip
import json
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from support.made_up import MadeUp
from support.running import wait_until
from support.tools import need, plumbline, run
from support.viewer import Program, seen_by_browser, serving, stand_in_browser


@pytest.fixture
def profile(tmp_path):
    return MadeUp().thread([("main", 1)]).save(tmp_path / "plain.json")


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


def test_the_browser_is_xdg_open_or_the_users_choice(tmp_path, profile):
    script = stand_in_browser(tmp_path)
    with serving(profile, BROWSER="", PATH=f"{tmp_path}:{os.environ['PATH']}") as server:
        assert seen_by_browser(tmp_path)[1:] == [server.link]
    (tmp_path / "seen").unlink()
    with serving(profile, "--viewer", "http://127.0.0.1:1/", BROWSER=f"{script} -w") as server:
        assert seen_by_browser(tmp_path)[1:] == ["-w", server.link]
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


def test_a_source_is_served_only_if_the_binarys_debug_information_names_it(tmp_path):
    program = Program(tmp_path)
    with serving(program.profile) as server:
        assert program.ask_source(server, program.source) == {"source": program.source.read_text()}
        assert "does not name" in program.ask_source(server, program.private)["error"]
        assert "has no source" in program.ask_source(server, program.profile)["error"]
        program.source.unlink()
        os.mkfifo(program.source)
        assert "cannot open" in program.ask_source(server, program.source)["error"]


def test_another_build_of_the_binary_is_refused(tmp_path):
    program = Program(tmp_path)
    program.compile("-O1")
    with serving(program.profile) as server:
        for reply in program.ask_source(server, program.source), program.ask_assembly(server):
            assert "not the build that was recorded" in reply["error"]


@pytest.mark.parametrize("tools", ["x86_64-linux-gnu-", "aarch64-linux-gnu-"])
def test_assembly_has_the_functions_instructions_where_llvm_finds_them(tmp_path, tools):
    need("llvm-objdump")
    program = Program(tmp_path, tools)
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


def test_a_binary_that_is_cut_short_during_a_request_is_an_error_and_not_the_end(tmp_path):
    program = Program(tmp_path)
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
