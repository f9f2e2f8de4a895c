"""Runs each cmocka program, built with the sanitizers, and reports its cases one by one."""

import functools
import os
import re
import subprocess

import pytest

from support.tools import ROOT, SANITIZED_BUILD


@functools.cache
def run_program(name):
    return subprocess.run(
        [SANITIZED_BUILD / "tests/unit" / name], cwd=ROOT, text=True, errors="replace",
        env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "STDOUT"}, timeout=300,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


class Case(pytest.Item):
    def runtest(self):
        done = run_program(self.path.stem)
        if f"[  SKIPPED ] {self.name}\n" in done.stdout:
            pytest.skip(done.stdout.partition(f"] {self.name}\n")[2].partition("\n")[0])
        # A leak is found at exit, after every case has passed.
        unexplained = done.returncode and "[  FAILED  ]" not in done.stdout
        if unexplained or f"[       OK ] {self.name}\n" not in done.stdout:
            pytest.fail(done.stdout[-4000:], pytrace=False)


class Program(pytest.File):
    def collect(self):
        for name in re.findall(r"^TEST\((\w+)\)", self.path.read_text(), re.MULTILINE):
            yield Case.from_parent(self, name=name)


def pytest_collect_file(parent, file_path):
    if file_path.match("test_*.c"):
        return Program.from_parent(parent, path=file_path)
    return None
