"""The manual's questions get the right answers, and in other languages too."""

import json
import re
import shutil

import pytest

from support.reports import report
from support.tools import PROGRAMS, ROOT, build, isolated, need, plumbline, run


def line_of(source, words):
    return next(n for n, text in enumerate(source.read_text().splitlines(), 1)
                if text.endswith(words))


def ask(heading, folder):
    """Runs the two commands below a heading of the manual, and gives the report as JSON."""
    section = (ROOT / "docs/reading.md").read_text().split(f"### {heading}\n")[1].split("\n#")[0]
    record, question = re.findall(r"^\$ plumbline (.*)", section, re.MULTILINE)
    isolated(f"$PLUMBLINE {record} >&2", folder)
    return json.loads(isolated(f"$PLUMBLINE {question} --json", folder).stdout)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build("shop.cc", tmp_path_factory.mktemp("shop"), compiler="g++").parent


def test_the_hot_line(shop):
    line = line_of(PROGRAMS / "shop.cc", "// the hot line")
    hottest = ask("The hot line", shop)["lines"][0]
    assert (hottest["function"], hottest["line"]) == ("shop::Cart::price", line)
    result = report(shop / "shop.json.gz", "--annotate", "Cart::price")
    assert "the hot line" in max(result["source"], key=lambda row: row["total_ms"])["text"]
    for rows in (result["source"], result["instructions"]):
        assert sum(row["total_ms"] for row in rows) == result["function"][0]["total_ms"]
    listing = run("objdump", "-C", "--no-show-raw-insn", "-d", shop / "shop").stdout
    body = re.split(r"<shop::Cart::price.*>:\n", listing)[1].split("\n\n")[0]
    theirs = ["0x" + address for address in re.findall(r"^ *(\w+):", body, re.MULTILINE)]
    ours = [row["address"] for row in result["instructions"]]
    assert len(ours) > 8 and ours == theirs[:len(ours)]
    calls = report(shop / "shop.json.gz", "--annotate", "serve")["instructions"]
    assert max(calls, key=lambda row: row["total_ms"])["text"].startswith(("call", "bl"))


def test_the_contended_lock(shop):
    result = ask("The contended lock", shop)
    line = line_of(PROGRAMS / "shop.cc", "// the contended lock")
    for rows, key in [(result["waits"], "wait_ms"), (result["wakers"], "blocked_ms")]:
        longest = max((row for row in rows if "lock_guard" in (row["call"] or "")),
                      key=lambda row: row[key])
        assert (longest["function"], longest["line"]) == ("shop::book", line) and longest[key] > 100


def test_the_slow_request(shop):
    result = ask("The slow request", shop)
    assert result["slowest"][0]["text"] == "/checkout"
    assert result["waits"][0]["function"] == "shop::ask_bank"
    assert "shop::book" not in [row["function"] for row in result["waits"]]


def test_the_leak(shop):
    sites = ask("The leak", shop)["memory_sites"]
    assert (sites[0]["function"], sites[0]["line"], sites[0]["retained_bytes"]) == (
        "shop::print_receipt", line_of(PROGRAMS / "shop.cc", "// the leak"), 18 << 20)
    assert [(row["allocated_bytes"], row["retained_bytes"]) for row in sites
            if row["function"] == "shop::render"] == [(72 << 20, 0)]


def test_the_builds_critical_path(tmp_path):
    shutil.copy(PROGRAMS / "shop.mk", tmp_path / "Makefile")
    rows = ask("The build's critical path", tmp_path)["timeline"]
    path = [row for row in rows if row["critical_ms"] is not None]
    assert [row["command_line"] for row in path] == [
        "make -j4", "sleep 0.5", "sleep 0.6", "sleep 0.2"] and len(rows) == 5
    assert sum(row["critical_ms"] for row in path) == pytest.approx(rows[0]["duration_ms"], abs=0.1)


def test_annotate_refuses_another_build_and_warns_of_newer_source(tmp_path):
    source = shutil.copy(PROGRAMS / "shop.cc", tmp_path)
    build(source, tmp_path, compiler="g++")
    isolated("$PLUMBLINE record -q -o p.json ./shop; touch -d tomorrow shop.cc", tmp_path)
    text = plumbline("report", tmp_path / "p.json", "--annotate", "price").stdout
    assert "may have moved" in text
    build(source, tmp_path, "-O1", compiler="g++")
    result = report(tmp_path / "p.json", "--annotate", "price")
    assert not result["instructions"] and {row["text"] for row in result["source"]} == {None}
    assert "not the build that was recorded" in result["summary"]["notes"]["instructions"]


@pytest.mark.parametrize("name, tool, command", [
    ("pay.rs", "rustc", "rustc -O -g $SOURCE; $RECORD ./pay"),
    ("pay.go", "go", "GOCACHE=${GOCACHE-$PWD/cache} go build -o pay $SOURCE; $RECORD ./pay"),
    ("pay.py", "/usr/bin/python3", "$RECORD /usr/bin/python3 $SOURCE")], ids=["rs", "go", "py"])
def test_other_languages_get_their_own_lines(name, tool, command, tmp_path):
    need(tool)
    source, path = PROGRAMS / "answers" / name, tmp_path / "p.json"
    isolated(f'RECORD="$PLUMBLINE record -q -o p.json"; SOURCE={source}; {command}', tmp_path)
    result = report(path)
    wait = next(row for row in result["waits"] if re.search(r"\bpay$", row["function"] or ""))
    assert (wait["line"], wait["reason"]) == (line_of(source, " waits"), "sleeping")
    assert ("goroutine" in result["summary"]["notes"].get("waits", "")) == (name == "pay.go")
    rows = report(path, "--annotate", "score")["source"]
    assert max(rows, key=lambda row: row["total_ms"])["text"].endswith(" hot")
    if name == "pay.go":
        (tmp_path / "copies").mkdir()
        shutil.copy(tmp_path / "pay", tmp_path / "copies")
        shutil.copy("/bin/true", tmp_path / "pay")
        assert not report(path, "--annotate", "score")["instructions"]
        result = report(path, "--annotate", "score", "--symbol-dir", tmp_path / "copies")
        assert sum(row["total_ms"] for row in result["instructions"]) == pytest.approx(
            result["function"][0]["total_ms"])
    if name == "pay.rs":
        folded = report(path, "--no-inlines")
        assert folded["self"][0]["function"] == "pay::score" != result["self"][0]["function"]
        assert folded["summary"]["samples"] == result["summary"]["samples"]
        assert ", inlined in pay::score" in plumbline("report", path, "--show", "self").stdout
        plumbline("convert", path, "--no-inlines", "-o", tmp_path / "p.folded")
        assert not re.search(r"pay::score;[^;]*::", (tmp_path / "p.folded").read_text())
