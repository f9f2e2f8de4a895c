"""Inline frames, files and lines, as each compiler, linker and packager leaves them."""

import os
import re

import pytest

from support.symbols import (SOURCES, build_rust_store, build_store, by_build_id, code_addresses,
                             disagreements, functions_of, marked_line, oracle, symbolize,
                             system_library)
from support.tools import need, run

GC = ["-ffunction-sections", "-Wl,--gc-sections"]
BUILDS = {
    "gcc-5": ("g++", ["-gdwarf-5", *GC]),
    "gcc-4": ("g++", ["-gdwarf-4", *GC]),
    "gcc-2": ("g++", ["-gdwarf-2"]),
    "gcc-64-bit-dwarf": ("g++", ["-gdwarf64"]),
    "gcc-not-pie": ("g++", ["-no-pie"]),
    "gcc-compressed": ("g++", ["-gz"]),
    "gcc-zdebug": ("g++", ["-gz=zlib-gnu"]),
    "gcc-lto": ("g++", ["-flto"]),
    "gcc-type-units": ("g++", ["-fdebug-types-section"]),
    "clang-5": ("clang++", ["-gdwarf-5", *GC]),
    "clang-4-lld": ("clang++", ["-gdwarf-4", "-fuse-ld=lld", *GC]),
    "clang-5-lld": ("clang++", ["-gdwarf-5", "-fuse-ld=lld", *GC]),
    "clang-lto": ("clang++", ["-flto", "-fuse-ld=lld"]),
}
# The compilers differ in what they tell of a lambda's type.
SPINNING = re.compile(r"store::open;store::open\b[^;]*::operator\(\);"
                      r"store::\(anonymous namespace\)::pay;store::Basket<long>::weigh;spin$")
CALLS = [("store.cc", "open"), ("store.cc", "serve"), ("store.cc", "pay"), ("store.h", "weigh")]


def answers_in(program, *options):
    answers, warnings = symbolize(program, code_addresses(program), *options)
    assert not warnings
    return answers


def assert_has_the_inlined_calls(answers):
    spinning = [answer for answer in answers if SPINNING.match(answer.chain)]
    assert spinning, {answer.chain for answer in answers}
    assert {tuple((frame.file, frame.line) for frame in a.frames[:4]) for a in spinning} == {
        tuple((str(SOURCES / source), marked_line(source, mark)) for source, mark in CALLS)}


@pytest.mark.parametrize("name", BUILDS)
def test_each_address_has_the_oracles_frames(name, tmp_path):
    compiler, flags = BUILDS[name]
    program = build_store(tmp_path, *flags, compiler=compiler)
    answers = answers_in(program)
    assert_has_the_inlined_calls(answers)
    if "-Wl,--gc-sections" in flags:
        assert not [answer for answer in answers if re.search("unused|sort", answer.chain)]
    expected = oracle(program, [answer.address for answer in answers])
    assert not disagreements(answers, expected, program)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_function_has_one_name_and_one_file_however_it_was_found(compiler, tmp_path):
    program = build_store(tmp_path, compiler=compiler)
    answers = answers_in(program)
    files = {}
    for frame in (frame for answer in answers for frame in answer.frames):
        files.setdefault(frame.function, set()).add(frame.file)
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
    assert {answer.chain for answer in answers if "tally" in answer.frames[-1].function} == {
        "store::tally<long>", "store::audit;store::tally<long>"}
    assert [answer.chain for answer in answers_in(program, "--functions")] == [
        answer.frames[0].function for answer in answers]


def test_a_cold_part_belongs_to_its_function(tmp_path):
    answers = answers_in(build_store(tmp_path), "--functions")
    assert {a.chain for a in answers if a.symbol == "store::audit.cold"} == {"store::audit"}


@pytest.mark.parametrize("compiler, version, packer", [
    ("g++", 4, None), ("g++", 5, None), ("clang++", 4, None), ("clang++", 5, None),
    ("g++", 4, "dwp"), ("clang++", 4, "llvm-dwp"), ("clang++", 5, "llvm-dwp")])
def test_split_dwarf_gives_what_whole_dwarf_does(compiler, version, packer, tmp_path):
    need(compiler, *filter(None, [packer]))
    flags = ["-O2", "-g", f"-gdwarf-{version}", SOURCES / "store.cc", SOURCES / "audit.cc"]
    run(compiler, *flags, "-o", tmp_path / "whole")
    run(compiler, *flags, "-gsplit-dwarf", "-c", cwd=tmp_path)
    run(compiler, "store.o", "audit.o", "-o", "split", cwd=tmp_path)
    if packer:
        run(packer, "store.dwo", "audit.dwo", "-o", "split.dwp", cwd=tmp_path)
        for path in tmp_path.glob("*.dwo"):
            path.unlink()
    answers = answers_in(tmp_path / "split")
    assert_has_the_inlined_calls(answers)
    assert answers == answers_in(tmp_path / "whole")


@pytest.mark.parametrize("fate, words", [("missing", "is missing"), ("fifo", "not a regular file"),
                                         ("rebuilt", "another build")])
def test_a_bad_split_file_costs_only_inline_frames(fate, words, tmp_path):
    flags = ["-O2", "-g", "-gsplit-dwarf", "-c", SOURCES / "store.cc"]
    run("g++", *flags, SOURCES / "audit.cc", cwd=tmp_path)
    run("g++", "store.o", "audit.o", "-o", "store", cwd=tmp_path)
    (tmp_path / "store.dwo").unlink()
    if fate == "fifo":
        os.mkfifo(tmp_path / "store.dwo")
    if fate == "rebuilt":
        run("g++", *flags, "-O0", cwd=tmp_path)
    answers, warnings = symbolize(tmp_path / "store", code_addresses(tmp_path / "store"))
    assert len(warnings) == 1 and words in warnings[0] and "store.dwo" in warnings[0]
    assert {(a.chain, a.frames[0].file) for a in answers if a.symbol == "store::open"} == {
        ("store::open", str(SOURCES / "store.cc"))}
    assert "store::audit;store::tally<long>" in {answer.chain for answer in answers}


@pytest.mark.parametrize("link", ["absolute", "relative"])
def test_dwz_changes_nothing_and_its_loss_gives_no_wrong_frame(link, tmp_path):
    need("dwz")
    program = build_store(tmp_path)
    before = answers_in(program)
    run("cp", program, tmp_path / "twin")
    common = tmp_path / "common.debug"
    run("dwz", "-m", common, *(["-r"] if link == "relative" else []), program, tmp_path / "twin")
    assert answers_in(program) == before

    common.unlink()
    answers, warnings = symbolize(program, code_addresses(program))
    assert len(warnings) == 1 and "common.debug" in warnings[0]
    for answer, whole in zip(answers, before):
        assert answer.frames[0].function == whole.frames[0].function
        assert answer.frames[0].line in (0, whole.frames[0].line)


def test_zstd_sections_are_read(tmp_path):
    program = build_store(tmp_path)
    run("objcopy", "--compress-debug-sections=zstd", program, tmp_path / "packed")
    assert "ZSTD" in run("readelf", "-t", tmp_path / "packed").stdout
    assert answers_in(tmp_path / "packed") == answers_in(program)


def test_a_hurried_symbolizer_gives_function_names(tmp_path):
    program = build_store(tmp_path)
    assert answers_in(program, "--hurry") == answers_in(program, "--functions")


def assert_agrees(program, symbol_file, count):
    addresses = code_addresses(symbol_file, count)
    answers, warnings = symbolize(program, addresses)
    assert not warnings and len(addresses) == count
    assert sum(len(answer.frames) > 1 for answer in answers) > count / 10
    differing = disagreements(answers, oracle(symbol_file, addresses), symbol_file)
    assert sum(map(len, differing.values())) <= count / 1000, {
        kind: (len(pairs), pairs[0]) for kind, pairs in differing.items()}
    return answers


def test_glibc_agrees_with_the_oracle():
    library = system_library("libc.so.6")
    debug_file = by_build_id("/usr/lib/debug", library)
    if not debug_file.exists():
        pytest.skip("libc6-dbg is not installed")
    assert_agrees(library, debug_file, 20000)
    starts = {symbol: start for start, _, symbol in functions_of(debug_file)}
    for symbol, name in [("__libc_malloc", "malloc"), ("__libc_free", "free"),
                         ("__libc_start_main_impl", "__libc_start_main"),
                         ("start_thread", "start_thread")]:
        assert symbolize(library, [starts[symbol]])[0][0].frames[0].function == name


def test_a_large_cxx_library_agrees_with_the_oracle():
    library = system_library("libasan.so")
    assert_agrees(library, library, 20000)


@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_agrees_with_the_oracle(scheme, tmp_path):
    program = build_rust_store(tmp_path, *scheme)
    answers = assert_agrees(program, program, 10000)
    assert any(re.match(r"store::store::open;<?store::store::Basket<\w+>>?::cheapest(;|$)",
                        answer.chain) for answer in answers)
