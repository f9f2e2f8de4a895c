"""`plumbline open` under sudo, and with a real recording."""

import re

from support.client import opened
from support.profiles import record
from support.running import NOBODY
from support.tools import build
from support.viewer import Program, seen_by_browser, serving, stand_in_browser


def test_under_sudo_the_browser_and_every_file_belong_to_the_invoking_user(public):
    program = Program(public)
    with serving(program.profile, BROWSER=str(stand_in_browser(public)), SUDO_UID=str(NOBODY),
                 SUDO_GID=str(NOBODY)) as server:
        assert seen_by_browser(public)[0] == str(NOBODY)
        assert "source" in program.ask_source(server, program.source)
        program.source.chmod(0o600)
        assert "Permission denied" in program.ask_source(server, program.source)["error"]


def test_the_real_client_shows_a_recordings_source_and_assembly(tmp_path):
    path = record(tmp_path, build("chain.c", tmp_path)).path
    with serving(path) as server, opened(server.base.geturl() + "/profile.json") as client:
        [leaf] = [function["functionHandle"] for function in
                  client.json("thread", "functions")["functions"] if function["name"] == "leaf"]
        text = client.text("function", "annotate", leaf, "--mode", "all",
                           "--symbol-server", server.base.geturl())
    assert "spin(seconds);" in text and re.search(r"\bret\b", text), text
