"""`plumbline open`, asked as the viewer asks. The browser is a script that notes its arguments."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import time
from urllib.parse import unquote, urlsplit

from support.made_up import MadeUp, frame
from support.tools import PLUMBLINE, PROGRAMS, need, run

DEBUG_ID = "A" * 33


class Server:
    def __init__(self, process):
        self.process = process
        self.link = process.stdout.readline().strip()
        assert self.link, process.stderr.read()
        self.base = urlsplit(unquote(self.link.rpartition("?symbolServer=")[2]).rstrip("/"))
        self.page = self.base.geturl() + "/"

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
    kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    environment = kept | {"PATH": os.environ["PATH"], "BROWSER": "true", "DISPLAY": ":0"}
    environment |= variables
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
