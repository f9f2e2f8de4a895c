"""A file system that stops answering costs the names of its own files, and nothing else."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.daemon import child_of, eventually, own_server
from support.profiles import MAIN, Profile, assert_stacks, weight_of
from support.tools import PLUMBLINE, PROGRAMS, build, need

CHAIN = MAIN + ";outer;middle;leaf"
WARNING = "does not answer"


@pytest.fixture
def server(tmp_path, chain):
    """Runs `near` from the disk and `far` over FUSE, which stalls while ./stall exists."""
    need("fusermount3")
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    for name in ("back", "front"):
        (tmp_path / name).mkdir()
    shutil.copy(chain, tmp_path / "back/far")
    shutil.copy(chain, tmp_path / "near")
    with own_server(tmp_path) as server:
        server.spawn("/usr/bin/python3", PROGRAMS / "stalling_files.py", "back", "front", "stall")
        eventually(lambda: "/front " in Path(f"/proc/{server.init}/mounts").read_text())
        for program in ("./near", "front/far"):
            status = Path(f"/proc/{child_of(server.spawn(program, '1000'))}/stat")
            eventually(lambda: int(status.read_text().split()[13]) > 5)
        try:
            yield server
        finally:
            (tmp_path / "stall").unlink(missing_ok=True)


def assert_only_far_is_nameless(profile):
    assert_stacks(profile.stacks("^near$"), CHAIN, share=0.97, at_least=10)
    far = profile.stacks("^far$")
    assert far.total() >= 10 and not weight_of(far, "leaf")


def test_record_saves_and_exits_beside_a_stalled_file_system(server):
    (server.folder / "stall").touch()
    recording = server.spawn(PLUMBLINE, "record", "-d", "500ms", stderr=subprocess.PIPE, text=True)
    assert recording.communicate(timeout=30)[1].count(WARNING) == 1
    assert recording.returncode == 0
    assert_only_far_is_nameless(Profile(server.folder / "profile.json.gz"))


def test_the_daemon_starts_reloads_answers_and_stops_beside_one(server):
    (server.folder / "stall").touch()
    server.start()
    eventually(lambda: WARNING in server.log())
    server.signal(signal.SIGHUP)
    eventually(lambda: server.log().count("Sampling at") == 2)
    server.await_more("windows_total", 3)
    assert_only_far_is_nameless(server.snapshot("1s"))
    server.stop()
    assert server.log().count(WARNING) == 1


def test_a_file_that_was_read_before_the_stall_keeps_its_names(server):
    server.start()
    server.await_more("windows_total", 2)
    (server.folder / "stall").touch()
    server.await_more("windows_total", 4)
    assert_stacks(server.snapshot("1s").stacks("^far$"), CHAIN, share=0.97, at_least=10)
    server.stop()


def test_a_stack_that_lies_on_one_holds_up_no_other_sleeper(server):
    (server.folder / "back/stack").write_bytes(bytes(1 << 20))
    server.spawn(build("mapped_stack.c", server.folder), "front/stack")
    eventually((server.folder / "ready").exists)
    server.spawn("sleep", "1000")
    (server.folder / "stall").touch()
    recording = server.spawn(PLUMBLINE, "record", "-d", "500ms", stderr=subprocess.PIPE, text=True)
    assert recording.communicate(timeout=30)[1].count("its sleeping threads lack stacks") == 1
    assert recording.returncode == 0
    profile = Profile(server.folder / "profile.json.gz")
    assert_stacks(profile.stacks("^sleep$", idle=True), "^_start|libc_start.*nanosleep", share=1)
    assert_stacks(profile.stacks("^mapped_stack$", idle=True), r"^\[.*\[sleeping\]$", share=1)
    assert len({thread["pid"] for thread in profile.threads("^plumbline$")}) <= 1
