"""Driving profiler-cli, the Firefox Profiler's own command-line client."""

import contextlib
import json
import os
import signal
import tempfile
import time
from pathlib import Path

import pytest

from support.tools import BUILD, need, run

PROFILER_CLI = BUILD / "node/node_modules/.bin/profiler-cli"
LOAD_TIMEOUT_S = 100


class Client:
    """One loaded profile: `client.json("thread", "samples", "--thread", "t-0")`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.environment = os.environ | {
            "PROFILER_CLI_SESSION_DIR": folder, "PROFILER_CLI_NO_SYMBOLICATE": "1"}

    def run(self, *arguments, **options):
        return run(PROFILER_CLI, *arguments, env=self.environment, **options)

    def text(self, *arguments):
        return self.run(*arguments).stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def load(self, path):
        loading = self.run("load", path, status=None)
        # On a busy machine `load` stops waiting for its daemon, which starts all the same.
        assert not loading.returncode or "become ready" in loading.stderr, loading.stderr
        deadline = time.monotonic() + LOAD_TIMEOUT_S
        while loading.returncode and (status := self.run("status", status=None)).returncode:
            assert time.monotonic() < deadline, status.stdout + status.stderr
            time.sleep(0.2)

    def stop(self):
        """By id, since a daemon that is busy with a query does not hear `stop`."""
        for state in self.folder.glob("*.json"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(json.loads(state.read_text())["pid"], signal.SIGKILL)


@contextlib.contextmanager
def opened(path):
    """`with opened(path) as client:` loads a profile in a session of its own, and stops it."""
    need("node")
    if not PROFILER_CLI.exists():
        pytest.skip("profiler-cli is not installed: run `make build/node/installed`")
    # Not under pytest's folder: the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="pcli-") as folder:
        client = Client(folder)
        try:
            client.load(path)
            yield client
        finally:
            client.stop()
