"""Real programs, really recorded, have their true stacks."""

import platform
import shutil

import pytest

from support.profiles import assert_stacks, record
from support.programs import Program
from support.stack_cases import (COMPLETE, GO_SWITCHES, HANDLERS, MAIN, NO_TABLES, PLAIN,
                                 PORTABLE_CASES, THREAD, Expectation, StackCase, chain)
from support.tools import BUILD, PROGRAMS, ROOT, build, need, run

SPLIT = ("objcopy --only-keep-debug --compress-debug-sections $1 $1.debug; strip $1;"
         "objcopy --add-gnu-debuglink=$1.debug $1")
MUSL_MAIN = COMPLETE + r"(?:[^;]+;){1,3}"
I386 = {"only_on": "x86_64", "flags": "-m32"}

CASES = PORTABLE_CASES + [
    chain("no-index", "chain.c", "", PLAIN, flags="-Wl,--no-eh-frame-hdr"),
    chain("debug-file", "chain.c", "", PLAIN, flags=NO_TABLES, then=SPLIT),
    chain("many-rows", "chain.c unwind/many_rows.S", "", PLAIN, flags="-Wl,--no-eh-frame-hdr"),
    chain("mebibyte", "unwind/deep.c", "1000 1000", MAIN + "(descend;){999}descend;leaf"),
    chain("musl", "chain.c", "", MUSL_MAIN + "main;outer;middle;leaf", compiler="musl-gcc"),
    chain("musl-static", "chain.c", "", MUSL_MAIN + "main;outer;middle;leaf", compiler="musl-gcc",
          flags="-static"),
    chain("musl-thread", "unwind/thread.c", "", COMPLETE + "[^;]+;[^;]+;worker;leaf",
          compiler="musl-gcc"),
    chain("musl-signal", "unwind/signal.c", "1", MUSL_MAIN + HANDLERS, compiler="musl-gcc"),
    chain("i386-tables", "unwind/bare.c", "", "^_start;outer;leaf", only_on="x86_64",
          flags="-m32 -static -nostdlib"),
    chain("i386-libc", "chain.c", "", PLAIN, **I386),
    chain("i386-signal", "unwind/signal.c", "0", MAIN.removesuffix("main;") + HANDLERS, **I386),
    chain("i386-thread", "unwind/sparse.c", "", THREAD + "worker;leaf", **I386),
    StackCase(Program("i386-stubs", "unwind/stubs.c", "-m32"), "", (
        Expectation(MAIN + "caller;", "vdso|__kernel_vsyscall", share=0.98),
        Expectation(COMPLETE)), only_on="x86_64"),
    StackCase(Program("go-stripped", "unwind/switches.go", "-buildmode=pie -ldflags=-s"), "",
              GO_SWITCHES),
]


@pytest.mark.parametrize("case", [pytest.param(case, id=case.name) for case in CASES
                                  if case.only_on in ("", platform.machine())])
def test_every_sample_has_its_true_stack(case, tmp_path):
    case.program.build(tmp_path)
    case.check(record(tmp_path, "--no-off-cpu", "-F", 2000, *case.command.split()))


def test_a_stack_beyond_what_is_copied_says_so_and_keeps_its_inner_frames(tmp_path):
    Program("deep", "unwind/deep.c").build(tmp_path)
    stacks = record(tmp_path, "-F", 200, "./deep", 3000, 2000).stacks()
    assert_stacks(stacks, r"^\[incomplete stack: stack not copied this far\];(descend;){500,}leaf",
                  among="leaf", share=1, at_least=20)


def test_the_traps_of_our_own_probes_have_their_stacks(tmp_path):
    Program("probed", "unwind/probed.c", "-fno-omit-frame-pointer").build(tmp_path)
    stacks = record(tmp_path, "--no-off-cpu", "-F", 5000, "--trace-function", "./probed:often",
                    "--trace-function", "./probed:leaf", "./probed").stacks()
    assert_stacks(stacks, MAIN + "outer;middle(;|$)", "middle|often|leaf|incomplete", share=0.998)


def test_an_exception_in_flight_has_its_stack(tmp_path):
    build("unwind/throwing.cc", tmp_path, compiler="g++")
    stacks = record(tmp_path, "--no-off-cpu", "-F", 10000, "./throwing").stacks()
    assert_stacks(stacks, MAIN + "catcher", "catcher|middle|_Unwind_R|incomplete", share=0.9995)


def test_the_walk_follows_ocaml_from_stack_to_stack(tmp_path):
    prefix = BUILD / "ocaml"
    if not prefix.exists():
        pytest.skip("OCaml 5 is not installed: `make test-programs` needs micromamba")
    shutil.copy(PROGRAMS / "unwind/effects.ml", tmp_path)
    run("ocamlopt", "-g", "effects.ml", "-o", "effects", cwd=tmp_path,
        env={"PATH": f"{prefix}/bin:/usr/bin", "OCAMLLIB": f"{prefix}/lib/ocaml",
             "CONDA_OCAML_AS": "as", "CONDA_OCAML_CC": "gcc", "CONDA_OCAML_MKEXE": "gcc"})
    stacks = record(tmp_path, "--no-off-cpu", "-F", 2000, "./effects").stacks()
    outer = MAIN + r".*;caml_start_program;.*;Effects\.outer\w*;"
    for leaf in "in_ocaml", r"in_c\w*;.*caml_hash":
        assert_stacks(stacks, outer + rf"(.*;Effects.handled\w*;)?Effects.work\w*;Effects.{leaf}",
                      leaf.split("*")[-1])
        assert_stacks(stacks, outer + ".*caml_runstack;", "handled.*" + leaf, at_least=20)


def test_the_walk_crosses_v8s_generated_code_to_the_root(tmp_path):
    need("node")
    script = """function leaf(n) { let x = 0; while (n--) x += Math.sqrt(n); return x; }
                while (process.cpuUsage().user < 1e6)
                    [1e4, 2e4].map(n => JSON.stringify(leaf(n)));"""
    stacks = record(tmp_path, "--no-off-cpu", "node", "-e", script).stacks("^(node|MainThread)")
    assert_stacks(stacks, COMPLETE, share=0.98)


def test_the_stacks_of_a_build_are_complete(tmp_path):
    objects = [tmp_path / "user/unwind" / f"{name}.o" for name in ("walk", "step", "site")]
    stacks = record(tmp_path, "make", "-j2", "-C", ROOT, f"BUILD={tmp_path}", "CC=gcc",
                    *objects).stacks()
    assert_stacks(stacks, COMPLETE, share=0.995, at_least=300)


def test_haskells_stacks_end_with_the_true_reason(tmp_path):
    need("shellcheck")
    (tmp_path / "long.sh").write_text("#!/bin/sh\n" + 'test -e "$1" && echo "$2"\n' * 400)
    stacks = record(tmp_path, "--no-off-cpu", "shellcheck", "long.sh").stacks()
    assert_stacks(stacks, r"^\[incomplete stack: no unwind information\];0x", "incomplete",
                  share=0.95, at_least=20)
