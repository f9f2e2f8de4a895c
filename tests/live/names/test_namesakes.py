"""Functions that share their code, and functions that share their name."""

import json
import re

import pytest

from support.profiles import MAIN, assert_stacks, record, weight_of
from support.symbols import code_addresses, functions_of, symbolize
from support.tools import PLUMBLINE, build, need, run

FOLDING = {"lld": ["-fuse-ld=lld"], "gold": ["-fuse-ld=gold"]}


def build_twins(folder, linker, *flags, compiler="gcc"):
    program = build("symbols/twins.c", folder, "-ffunction-sections", "-Wl,--icf=all",
                    *FOLDING[linker], *flags, compiler=compiler)
    assert len({start for start, _, name in functions_of(program) if "twin" in name}) == 1
    return program


def functions_in(program, pattern, *options):
    answers, warnings = symbolize(program, code_addresses(program), *options)
    assert not warnings
    return {frame.function for answer in answers for frame in answer.frames
            if re.search(pattern, frame.function)}


@pytest.mark.parametrize("compiler, linker, dwarf", [
    ("gcc", "lld", "-gdwarf-5"), ("gcc", "gold", "-gdwarf-4"), ("clang", "lld", "-gdwarf-5")])
def test_a_folded_function_is_the_one_that_its_caller_names(compiler, linker, dwarf, tmp_path):
    stacks = record(tmp_path, build_twins(tmp_path, linker, dwarf, compiler=compiler)).stacks()
    for side in "left", "right":
        assert_stacks(stacks, MAIN + f";call_{side};{side}_twin(;|$)", f"call_{side};", share=1)
    assert_stacks(stacks, r"call_pointer;\w+_twin \(or 2 others\)(;|$)", "call_pointer;.*twin",
                  share=1)
    assert weight_of(stacks, "call_pointer;single(;|$)") > 50


def test_without_call_sites_twins_show_the_doubt_and_aliases_do_not(tmp_path):
    program = build_twins(tmp_path, "lld", "-g0")
    assert functions_in(program, "twin|single") == {"idle_twin (or 2 others)", "single"}
    run("strip", "--strip-symbol=idle_twin", program)
    assert functions_in(program, "twin") == {"left_twin (or right_twin)"}


def test_a_linker_that_cannot_fold_leaves_only_aliases(tmp_path):
    program = build("symbols/twins.c", tmp_path, "-fuse-ld=bfd", "-Dsingle_alias=other",
                    "-D__single=second_name")
    assert functions_in(program, "single|other|second_") == {"single"}


@pytest.mark.parametrize("compiler, inlined", [
    ("g++", {"weigh", "weigh#2", "visit::{lambda}::operator()", "visit::{lambda#2}::operator()"}),
    ("clang++", {"weigh(int)", "weigh(double)", "visit()::$_0::operator()",
                 "visit()::$_1::operator()"})], ids=["g++", "clang++"])
def test_overloads_and_lambdas_are_apart_and_short(compiler, inlined, tmp_path):
    program = build("symbols/namesakes.cc", tmp_path, compiler=compiler)
    called = {"alone", "visit", "Cart::total()", "Cart::total() const", "price(int)",
              "price(basic_string const&, Cart*)",
              "sum(std::vector<int, std::allocator<int> > const&)",
              "sum(std::vector<char, std::allocator<char> > const&)"}
    assert functions_in(program, "^shop::") == {f"shop::{name}" for name in called | inlined}
    assert functions_in(program, "^shop::", "--functions") == {f"shop::{name}" for name in called}


def test_an_overloads_name_does_not_depend_on_what_else_was_sampled(tmp_path):
    program = build("symbols/namesakes.cc", tmp_path, compiler="g++")
    start = next(start for start, _, name in functions_of(program) if name == "_ZN4shop5priceEi")
    assert symbolize(program, [start])[0][0].frames[0].function == "shop::price(int)"


def test_a_report_on_a_bare_name_has_all_its_overloads(tmp_path):
    profile = record(tmp_path, build("symbols/namesakes.cc", tmp_path, compiler="g++"))

    def reported(name):
        done = run(PLUMBLINE, "report", "--json", "--function", name, profile.path)
        return {row["function"] for row in json.loads(done.stdout)["function"]}

    assert reported("shop::Cart::total()") == {"shop::Cart::total()"}
    assert reported("shop::price") == reported("price") == {
        "shop::price(int)", "shop::price(basic_string const&, Cart*)"}


def test_rusts_closures_are_apart(tmp_path):
    need("rustc")
    run("rustc", "-g", "--crate-name=two", "-", "-o", tmp_path / "two",
        input="fn main() { let a = || 1; let b = || 2; std::process::exit(a() + b()) }")
    starts = [start for start, _, name in functions_of(tmp_path / "two") if "3two4main" in name]
    answers, _ = symbolize(tmp_path / "two", sorted(starts))
    names = {frame.function for answer in answers for frame in answer.frames}
    assert sum(bool(re.search("^two::main::.*closure", name)) for name in names) == 2


def test_one_overload_can_be_traced_by_the_name_that_reports_give_it(tmp_path):
    program = build("symbols/namesakes.cc", tmp_path, compiler="g++")
    names = ["shop::price(int)", "shop::Cart::total"]
    profile = record(tmp_path, *(f"--trace-function={program}:{name}" for name in names), program)
    assert [len(profile.markers(name)) for name in names] == [1, 2]
