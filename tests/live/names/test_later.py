"""What is done with a recording's addresses afterwards: naming them, and disassembling them."""

import re

import pytest

from support.reports import report
from support.tools import build, isolated, need, plumbline, run


def folded(folder, *arguments, **options):
    done = plumbline("convert", "p.json", "-o", "p.folded", *arguments, cwd=folder, **options)
    return (folder / "p.folded").read_text(), done.stderr


@pytest.mark.parametrize("source, keeps_program", [
    ("directory", False), ("directory", True), ("debuginfod", False)])
def test_a_debug_file_names_a_stripped_program_afterwards(source, keeps_program, tmp_path):
    program = build("workload.c", tmp_path, "-Wl,--build-id")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    debug = tmp_path / (f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
                        if source == "directory" else f"debug/buildid/{build_id}/debuginfo")
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)
    isolated("$PLUMBLINE record -q --no-off-cpu -o p.json ./workload 300", tmp_path)
    if not keeps_program:
        build("chain.c", tmp_path, name="workload")
    before, _ = folded(tmp_path)
    flags = ["--symbol-dir", "debug"] if source == "directory" else ["--debuginfod"]
    after, _ = folded(tmp_path, *flags, env={"DEBUGINFOD_URLS": f"file://{tmp_path}/debug",
                                             "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")})
    assert "encode" not in before and ";main;encode;work " in after
    assert len({sum(map(int, re.findall(r" (\d+)\n", text))) for text in (before, after)}) == 1


@pytest.mark.parametrize("keeps_program", [True, False])
def test_annotate_finds_source_and_code_through_a_symbol_directory(keeps_program, tmp_path):
    (tmp_path / "debug").mkdir()
    whole = build("workload.c", tmp_path / "debug", "-Wl,--build-id")
    run("strip", whole, "-o", tmp_path / "workload")
    isolated("$PLUMBLINE record -q --no-off-cpu -o p.json ./workload 200", tmp_path)
    if keeps_program:
        run("objcopy", "--only-keep-debug", whole)
    else:
        (tmp_path / "workload").unlink()
    result = report(tmp_path / "p.json", "--annotate", "encode", "--symbol-dir", whole.parent)
    assert not result["summary"]["notes"]
    assert "work(" in max(result["source"], key=lambda row: row["total_ms"])["text"]
    assert result["instructions"] and all(row["text"] for row in result["instructions"])


def test_another_builds_debug_file_names_nothing(tmp_path):
    run("strip", build("workload.c", tmp_path))
    isolated("$PLUMBLINE record -q -o p.json ./workload 100; rm workload; mkdir debug", tmp_path)
    build("workload.c", tmp_path / "debug", "-O1")
    stacks, warnings = folded(tmp_path, "--symbol-dir", "debug")
    assert "encode" not in stacks and "belongs to another build" in warnings


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"]], ids=str)
def test_gos_pprof_finds_the_program_and_its_instructions(flags, tmp_path):
    need("go")
    build("workload.c", tmp_path, *flags)
    isolated("$PLUMBLINE record -q -o p.json sh -c './workload 300; true'\n"
             "$PLUMBLINE convert p.json -o p.pb.gz", tmp_path)
    assert "File: workload\n" in run("go", "tool", "pprof", "-top", "p.pb.gz", cwd=tmp_path).stdout
    listing = run("go", "tool", "pprof", "-disasm=encode", "p.pb.gz", cwd=tmp_path).stdout
    assert re.search(r"^ +[\d.]+ms +[\d.]+ms +[0-9a-f]+: [A-Z]+", listing, re.M), listing
