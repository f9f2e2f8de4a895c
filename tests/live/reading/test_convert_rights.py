"""`plumbline convert` on a full disk, and under sudo."""

import os

import pytest

from support.synthetic import write_synthetic
from support.tools import isolated, need_root, plumbline


@pytest.fixture
def source(tmp_path):
    write_synthetic(tmp_path / "in.json", samples=800)
    return tmp_path / "in.json"


def test_a_full_disk_leaves_the_older_file_whole_and_no_litter(source, tmp_path):
    done = isolated("""
        mkdir small; mount -t tmpfs -o size=16k tmpfs small; echo older > small/out.json
        $PLUMBLINE convert in.json -o small/out.json || echo $?
        ls -A small; cat small/out.json""", tmp_path)
    assert done.stdout.split() == ["1", "out.json", "older"]
    assert "No space left on device; free some space" in done.stderr


def test_under_sudo_files_are_written_with_the_users_rights(source, tmp_path):
    need_root()
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o1777)
    (tmp_path / "open/roots.json").touch()
    (tmp_path / "open/closed").mkdir(0o755)
    sudo = {"cwd": tmp_path / "open", "env": os.environ | {"SUDO_UID": "4321", "SUDO_GID": "4321"}}
    plumbline("convert", source, "-o", "mine.json", **sudo)
    assert (tmp_path / "open/mine.json").stat().st_uid == 4321
    for name, words in (("closed/a.json", "Permission denied"), ("roots.json", "another user")):
        assert words in plumbline("convert", source, "-o", name, status=1, **sudo).stderr
