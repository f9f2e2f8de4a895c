"""Running Plumbline, compilers and other tools from tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# With SANITIZER=address or thread, every test runs that build of the program.
SANITIZER = os.environ.get("SANITIZER")
SANITIZED_BUILD = BUILD / ("thread-sanitized" if SANITIZER == "thread" else "sanitized")
PROGRAMS = ROOT / "tests/programs"
PLUMBLINE = Path(os.environ.get("PLUMBLINE",
                                (SANITIZED_BUILD if SANITIZER else BUILD) / "plumbline"))
# What runs under this sees, and so records, only the processes that it starts.
OWN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
CFLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-stack-clash-protection", "-pthread"]


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_root():
    if os.geteuid():
        pytest.skip("recording needs root")


def run(*command, status=0, timeout=120, **options):
    """Run a command, and check its exit status unless `status` is None."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    assert status in (None, done.returncode), f"{command}: {done.returncode}\n{done.stderr}"
    return done


def plumbline(*arguments, **options):
    """Run a command that does not record."""
    return run(PLUMBLINE, *arguments, **options)


def isolated(script, folder, **options):
    """Run a shell script, which finds Plumbline as $PLUMBLINE, in a PID namespace of its own."""
    need_root()
    environment = os.environ | {"PLUMBLINE": str(PLUMBLINE)} | options.pop("env", {})
    return run(*OWN_PID_NAMESPACE, "bash", "-ec", script + "\nexit $?", cwd=folder,
               env=environment, **options)


def build(source, folder, *flags, compiler="gcc", name=None):
    """Compile one of tests/programs into `folder`, and return the result's path."""
    need(compiler)
    output = folder / (name or Path(source).stem)
    run(compiler, *CFLAGS, f"-I{ROOT}/include", f"-I{PROGRAMS}", PROGRAMS / source, *flags,
        "-o", output)
    return output
