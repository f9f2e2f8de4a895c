"""--scripts-only, on profiles with known contents."""

from support.made_up import MadeUp, frame, pseudo_frame
from support.reports import report
from support.tools import plumbline

MAIN, KEY = (frame(name, None, "Script") for name in ("<module>", "key"))
LABEL = pseudo_frame("Sorting", "Label")


def test_only_the_native_frames_below_the_innermost_script_stay(tmp_path):
    path = MadeUp().thread([
        (["_start", "loop", MAIN, "sorted", LABEL, "call", KEY, "memcpy"], 5),
        (["_start", "loop", MAIN, "sorted", LABEL, "call"], 3),
        (["_start", "other_loop", MAIN], 2),
        (["_start", "loop", MAIN], 1),
        ("_start;loop", 4),
    ]).save(tmp_path / "p.json")
    done = plumbline("convert", path, "--scripts-only", "-o", tmp_path / "p.folded")
    assert "hides nothing" not in done.stderr
    assert sorted((tmp_path / "p.folded").read_text().splitlines()) == [
        "app;<module> 3",
        "app;<module>;Sorting;key;memcpy 5",
        "app;<module>;sorted;Sorting;call 3",
        "app;_start;loop 4"]
    assert report(path, "--scripts-only")["summary"]["samples"] == 15


def test_a_file_that_marks_no_script_is_left_whole_with_a_warning(tmp_path):
    (tmp_path / "p.folded").write_text("app;main;<module>;spin 5\n")
    done = plumbline("report", tmp_path / "p.folded", "--scripts-only", "--show", "tree")
    assert "--scripts-only hides nothing" in done.stderr and "main" in done.stdout
