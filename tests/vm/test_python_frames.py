"""Python frames, of a running process and of one that was already asleep, in every guest."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.guest import VM, Job
from support.profiles import Profile, assert_stacks


@dataclass(frozen=True)
class Python:
    """Debian's interpreter, with the few modules that it cannot start without."""

    def build(self, folder, arch):
        root = VM / "arm64/root" if arch == "aarch64" else Path("/")
        with zipfile.ZipFile(folder / "modules.zip", "w") as modules:
            for name in ("__init__", "aliases", "utf_8"):
                modules.write(root / f"usr/lib/python3.11/encodings/{name}.py",
                              f"encodings/{name}.py")
        return shutil.copy(root / "usr/bin/python3.11", folder / "python3")


JOB = Job("""
export PYTHONHOME=. PYTHONPATH=modules.zip PYTHONUTF8=1
./python3 -S -c '
import time
def doze(): open("ready", "w"); time.sleep(600)
doze()' & asleep=$!
trap 'kill $asleep' EXIT
until [ -e ready ]; do kill -0 $asleep; sleep 0.1; done
sleep 0.5
mount -t tracefs tracefs /sys/kernel/tracing || true
$PLUMBLINE record -a -F 100 --usdt ./python3:python:gc__start \\
    --tracepoint syscalls:sys_enter_getppid --trace-function /lib/libc.so.6:getppid \\
    -- ./python3 -S -c '
import gc, posix, time
def probed(): gc.collect(); posix.getppid()
def leaf():
    end = time.thread_time() + 2
    while time.thread_time() < end: sum(range(1000))
def key(item): leaf()
def outer(): sorted([1], key=key)
outer()
probed()'""", (Python(),))


@pytest.mark.guest(JOB)
def test_python_frames_lie_between_the_native_ones(folder):
    assert_stacks(Profile(folder / "profile.json.gz").stacks("python"),
                  r"^_start;.*;<module>;outer;.+;key;leaf", ";leaf", share=0.95, at_least=5)


@pytest.mark.guest(JOB)
def test_a_python_thread_that_was_already_asleep(folder):
    assert_stacks(Profile(folder / "profile.json.gz").stacks("python", idle=True),
                  r"^_start;.*;<module>;doze;", "nanosleep", share=1)


@pytest.mark.guest(JOB)
@pytest.mark.parametrize("probe", ["python:gc__start", "syscalls:sys_enter_getppid", "getppid"])
def test_a_probe_has_python_frames(folder, probe):
    profile = Profile(folder / "profile.json.gz")
    assert any(";<module>;probed;" in profile.folded(marker["data"]["cause"]["stack"])
               for marker in profile.markers(probe))
