"""Function names without DWARF: symbol tables, stubs, Go's tables and the kernel's."""

import os
import re
import shutil

import pytest

from support.symbols import SOURCES, code_addresses, functions_of, marked_line, oracle, symbolize
from support.tools import build, need, run


def names_at(path, addresses, *options):
    answers, warnings = symbolize(path, addresses, *options)
    assert not warnings
    return [answer.chain for answer in answers]


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    library = build("symbols/labels.S", tmp_path_factory.mktemp("labels"), "-g0", "-shared",
                    "-nostdlib")
    start = int(re.search(r"(\w+) T bare$", run("nm", library).stdout, re.MULTILINE)[1], 16)
    return library, [start + 16 * i + 12 for i in range(8)]


def test_labels_do_not_split_functions_and_gaps_have_no_name(labels):
    library, at = labels
    assert names_at(library, at) == [
        "bare", "sized", hex(at[2]), "described", f"fun_{at[4] - 12:x}", "copy", "last", hex(at[7])]


def test_an_unsized_symbol_names_nothing_that_stripping_may_have_orphaned(labels, tmp_path):
    library, at = labels
    run("strip", library, "-o", tmp_path / "stripped")
    assert names_at(tmp_path / "stripped", at) == [
        hex(at[0]), "sized", hex(at[2]), "described", f"fun_{at[4] - 12:x}", "copy", hex(at[6]),
        hex(at[7])]


def test_stripped_functions_are_told_apart_and_never_take_a_neighbours_name(tmp_path):
    program = build("chain.c", tmp_path, "-Wl,--export-dynamic-symbol=main")
    functions = sorted(functions_of(program))
    run("strip", program)
    assert len(functions) > 3
    assert names_at(program, [start + size - 1 for start, size, _ in functions]) == [
        name if name == "main" else f"fun_{start:x}" for start, _, name in functions]


def test_address_detail_gives_no_names(tmp_path):
    program = build("chain.c", tmp_path)
    addresses = code_addresses(program, 20)
    assert names_at(program, addresses, "--addresses") == list(map(hex, addresses))


def assert_stubs_are_named(path, disassembler):
    listing = run(disassembler, "-d", path).stdout
    stubs = {int(start, 16): name for start, name in
             re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.MULTILINE)}
    assert stubs
    addresses = sorted(start + offset for start in stubs for offset in (0, 4))
    assert names_at(path, addresses) == [stubs[address & ~7] for address in addresses]


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-Wl,-z,now"], ["-fuse-ld=lld"]], ids=str)
def test_plt_stubs_are_named_after_their_targets(flags, tmp_path):
    assert_stubs_are_named(build("chain.c", tmp_path, *flags), "objdump")


@pytest.mark.parametrize("target, flags", [
    ("x86_64", ["-fcf-protection", "-Wl,-z,force-ibt"]), ("aarch64", []),
    ("aarch64", ["-mbranch-protection=bti", "-Wl,-z,force-bti"])], ids=str)
def test_plt_stubs_are_named_on_either_processor(target, flags, tmp_path):
    need("clang", "llvm-objdump")
    run("clang", f"--target={target}-linux-gnu", "-shared", "-nostdlib", "-fuse-ld=lld", *flags,
        "-xc", "-", "-o", tmp_path / "calls.so",
        input="void a(void), b(void), c(void); void f(void) { a(); b(); c(); }")
    listing = run("llvm-objdump", "-d", tmp_path / "calls.so").stdout.partition("<f>:")[2]
    called = [int(text, 16) for text in re.findall(r"\t(?:callq?|bl)\s+0x(\w+)", listing)]
    assert names_at(tmp_path / "calls.so", [start + 12 for start in called]) == [
        "a@plt", "b@plt", "c@plt"]


def test_a_32_bit_file_has_names_and_lines(tmp_path):
    need("clang")
    run("clang", "--target=i386-linux-gnu", "-g", "-O1", "-shared", "-nostdlib", "-fuse-ld=lld",
        "-xc", "-", "-o", tmp_path / "narrow.so",
        input="static int half(int n) { return n / 7; }\nint f(int n) { return half(n); }")
    answers, _ = symbolize(tmp_path / "narrow.so", code_addresses(tmp_path / "narrow.so"))
    assert [("f", 2), ("half", 1)] in [[(f.function, f.line) for f in a.frames] for a in answers]


@pytest.mark.parametrize("change", ["cp other chain", "truncate -s 4096 chain"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_file_that_is_overwritten_gives_its_old_names_or_none(change, build_id, tmp_path):
    flag = f"-Wl,--build-id={build_id}"
    program = build("chain.c", tmp_path, flag)
    addresses = code_addresses(program, 50)
    names = names_at(program, addresses)
    build("chain.c", tmp_path, flag, "-O0", name="other")
    shutil.copy(program, tmp_path / "first")

    answers, warnings = symbolize(program, addresses, "--meanwhile", change, cwd=tmp_path)
    assert ([answer.chain for answer in answers], warnings) == (names, [])

    # A file that is not fresh is mapped, not copied.
    shutil.copy(tmp_path / "first", program)
    os.utime(program, (0, 0))
    answers, warnings = symbolize(program, addresses, "--meanwhile", change, cwd=tmp_path)
    assert [answer.chain for answer in answers] == list(map(hex, addresses))
    assert len(warnings) == 1 and "overwritten" in warnings[0]


@pytest.mark.parametrize("mode, link", [
    ("exe", ""), ("pie", ""), ("exe", "-linkmode=external"), ("pie", "-linkmode=external"),
    ("pie", "-linkmode=external -extldflags=-fuse-ld=lld")])
def test_stripped_go_has_the_frames_that_its_dwarf_had(mode, link, tmp_path):
    need("go")
    program = tmp_path / "store"
    run("go", "build", f"-buildmode={mode}", f"-ldflags=-compressdwarf=false {link}", "-o", program,
        SOURCES / "store.go", timeout=600)
    run("strip", program, "-o", tmp_path / "stripped")
    addresses = [start + i for start, size, name in sorted(functions_of(program))
                 if name in ("main.open", "runtime.mallocgc", "runtime.scanblock")
                 for i in range(size)]
    answers, warnings = symbolize(tmp_path / "stripped", addresses)
    assert not warnings
    places = [[(frame.function, frame.line) for frame in answer.frames] for answer in answers]
    assert [(f"main.{name}", marked_line("store.go", name.split(".")[-1]))
            for name in ("open", "pay", "(*basket).weigh")] in places
    assert {a.frames[0].file for a in answers if a.symbol == "main.open"} == {
        str(SOURCES / "store.go")}
    expected = oracle(program, addresses)
    agreeing = sum(ours == [(frame["FunctionName"], frame["Line"]) for frame in theirs]
                   for ours, theirs in zip(places, expected))
    # Go's DWARF leaves out some inlined calls that its own table has.
    assert agreeing > 0.9 * len(addresses)


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_retpoline_stubs_are_named_after_their_targets(binding, tmp_path):
    need("clang", "llvm-objdump")
    run("clang", "--target=x86_64-linux-gnu", "-shared", "-nostdlib", "-fuse-ld=lld",
        f"-Wl,-z,retpolineplt,-z,{binding}", "-xc", "-", "-o", tmp_path / "calls.so",
        input="void a(void), b(void); void f(void) { a(); b(); }")
    listing = run("llvm-objdump", "-d", tmp_path / "calls.so").stdout.partition("<f>:")[2]
    a, b = (int(text, 16) for text in re.findall(r"\tcallq?\s+0x(\w+)", listing.split("\n\n")[0]))
    assert names_at(tmp_path / "calls.so", [a - 12, a, b - 1, b, b + 11]) == [
        "retpoline@plt", "a@plt", "a@plt", "b@plt", "b@plt"]


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_the_signal_trampoline_is_named_with_or_without_its_symbol(compiler, tmp_path):
    need(compiler)
    program = tmp_path / "handles"
    run(compiler, "-static", "-xc", "-", "-o", program,
        input="#include <signal.h>\nint main(void) { signal(SIGINT, SIG_IGN); }")
    found = re.search(r"(\w+) [tT] __restore_rt$", run("nm", program).stdout, re.MULTILINE)
    if not found:
        pytest.skip("on this processor, handlers return to the vDSO")
    addresses = [int(found[1], 16) + offset for offset in (0, 7)]
    assert names_at(program, addresses) == ["__restore_rt"] * 2
    run("strip", program)
    assert names_at(program, addresses) == ["__restore_rt"] * 2
