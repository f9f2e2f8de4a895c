"""Choosing what to record."""

import os
import shutil
from pathlib import Path

import pytest

from support.client import opened
from support.profiles import Profile, weight_of
from support.tools import isolated, need_root

CONTAINER_ID = "0123456789abcdef" * 4


@pytest.fixture
def folder(tmp_path, chain):
    for name in ("wanted", "wanted-too", "other", "a-program-with-a-very-long-name"):
        shutil.copy(chain, tmp_path / name)
    return tmp_path


def recorded(folder, script):
    """The profile that a script writes with `record`; its background jobs end with it."""
    isolated('record() { $PLUMBLINE record -o out.json "$@"; }\n' + script, folder)
    return Profile(folder / "out.json")


def busy(profile):
    return {name for name in {thread["name"] for thread in profile.threads()}
            if weight_of(profile.stacks(f"^{name}$"), "leaf") > 5}


def cgroup_roots():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return [mount[1] for mount in mounts if mount[2] == "cgroup2" or "pids" in mount[3].split(",")]


@pytest.fixture(params=cgroup_roots() or [None])
def cgroup(request):
    need_root()
    if not request.param:
        pytest.skip("no cgroup file system is mounted")
    parent = Path(request.param) / f"plumbline-test-{os.getpid()}"
    leaf = parent / "nested" / f"docker-{CONTAINER_ID}.scope"
    leaf.mkdir(parents=True)
    yield leaf
    for each in (leaf, leaf.parent, parent):
        each.rmdir()


def test_a_command_is_recorded_with_its_descendants_and_nothing_else(folder):
    profile = recorded(folder, "./other 1000 & record -- sh -c '(./wanted 0.1); ./wanted-too 0.1'")
    assert {thread["name"] for thread in profile.threads()} == {"sh", "wanted", "wanted-too"}


def test_a_pid_brings_its_earlier_and_later_descendants(folder):
    profile = recorded(folder, """
        ./other 1000 &
        sh -c '(./wanted 1000; true) & while ./wanted-too 0.05; do true; done' & pid=$!
        sleep 0.2; record -p $pid -d 0.6""")
    assert busy(profile) == {"wanted", "wanted-too"}


def test_recording_pids_ends_when_they_do(folder):
    profile = recorded(folder, """
        sleep 2 & record -p $! -d 100""")
    assert profile.threads("^sleep$")[0]["unregisterTime"] is not None


def test_names_match_running_and_new_processes(folder):
    profile = recorded(folder, """
        ./other 1000 & ./wanted 1000 &
        (while ./wanted-too 0.05 && ./a-program-with-a-very-long-name 0.05; do true; done) &
        record --name 'w[a-c]nted*' --name '*-very-l?ng-name' -d 1""")
    assert {thread["name"] for thread in profile.threads()} == busy(profile) == {
        "wanted", "wanted-too", "a-program-with-a-very-long-name"}


def test_exclusions_win(folder):
    profile = recorded(folder, """
        ./other 1000 & other=$!
        ./wanted 1000 & ./wanted-too 1000 &
        record -a --exclude-pid $other --exclude-name '*-too' -d 0.5""")
    assert busy(profile) == {"wanted"}


def test_a_cgroup_brings_those_below_it_and_those_who_join(folder, cgroup):
    profile = recorded(folder, f"""
        ./other 1000 &
        ./wanted 1000 & echo $! > {cgroup}/cgroup.procs
        ./wanted-too 1000 & late=$!
        record --cgroup {cgroup.parents[1]} -- sh -c "echo $late > {cgroup}/cgroup.procs; sleep 0.7"
        """)
    assert busy(profile) == {"wanted", "wanted-too"}


def test_a_containers_id_and_cgroup_can_be_searched_for(folder, cgroup):
    profile = recorded(folder, f"""
        record -- sh -c 'echo $$ > {cgroup}/cgroup.procs; ./wanted 0.05; true'""")
    data = profile.markers("Process start", "^wanted$")[0]["data"]
    assert profile.strings[data["container"]] == CONTAINER_ID
    assert str(cgroup).endswith(profile.strings[data["cgroup"]])
    with opened(profile.path) as client:
        for text in (CONTAINER_ID[:12], cgroup.parents[1].name):
            assert "wanted" in client.text("profile", "markers", "--search", text)


def test_processes_outside_our_pid_namespace_are_not_seen(folder):
    profile = recorded(folder, """
        ./other 1000 &
        unshare -pf --mount-proc sh -c '
            unshare -pf ./wanted 1000 &
            $PLUMBLINE record -o out.json -d 0.5'""")
    assert busy(profile) == {"wanted"}
    assert sorted(int(thread["pid"].split(".")[0]) for thread in profile.threads())[-1] < 10
