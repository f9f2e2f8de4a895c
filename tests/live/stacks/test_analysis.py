"""Instruction analysis on real code: against a shadow stack, against CFI, and in recordings."""

import json
import platform
import signal
from pathlib import Path

import pytest

from support.profiles import MAIN, assert_stacks, record
from support.programs import Program
from support.stack_cases import MIXED
from support.tools import BUILD, build, run

TOOLS = BUILD / "tests/tools"
LINKED = ["-lgcrypt", "-lhogweed", "-lnettle", "-lgmp", "-l:libopenblas.so.0"]
LIBRARIES = ["gcrypt", "nettle", "openblas", "gmp"]


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return build("libraries.c", tmp_path_factory.mktemp("libraries"), *LINKED)


def assert_accurate(done, at_least):
    counts = json.loads(done.stdout)
    wrong = counts["wrong"] + counts.get("wrong_register", 0)
    judged = counts["right"] + wrong + counts["refused"]
    assert judged >= at_least
    assert counts["right"] >= 0.995 * judged and wrong <= 0.0001 * judged, (counts, done.stderr)


def test_every_instruction_of_a_program_and_its_loader_is_unwound():
    assert_accurate(run(TOOLS / "analysis_stepper", "-v", "-n", 20000, "ls", "-l", "/"), 20000)


def test_a_prologue_is_believed_only_for_its_own_function(tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("the program is x86_64 assembly")
    program = Program("mixed", MIXED, "-Wl,-z,now").build(tmp_path)
    counts = json.loads(run(TOOLS / "analysis_stepper", "-l", "mixed", program, 0).stdout)
    assert counts["presumptions"] >= 20 and counts["wrong"] == 0, counts


@pytest.mark.parametrize("name", LIBRARIES)
def test_every_instruction_of_a_library_is_unwound(libraries, name):
    done = run(TOOLS / "analysis_stepper", "-v", "-n", 12000, "-b", 1000, "-l", name,
               libraries, name, 60, env={"LD_BIND_NOW": "1", "OPENBLAS_NUM_THREADS": "1"})
    assert_accurate(done, 12000)


@pytest.mark.parametrize("path", ["/usr/lib/x86_64-linux-gnu/libzstd.so.1",
                                  "/usr/aarch64-linux-gnu/lib/libc.so.6"])
def test_the_analysis_agrees_with_hidden_cfi(path):
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")
    assert_accurate(run(TOOLS / "analysis_against_cfi", "-v", "-e", 7, path), 15000)


@pytest.mark.parametrize("name", LIBRARIES)
def test_stacks_through_a_librarys_assembly_are_true(libraries, name, tmp_path):
    stacks = record(tmp_path, "--", libraries, name, 0.5).stacks()
    assert_stacks(stacks, rf"{MAIN};work_{name}", among="work_|incomplete")


@pytest.mark.parametrize("shape, frames", [("realigned", "realigned;helper"), ("sized", "sized"),
                                           ("shared", "shared"), ("endless", "endless")])
def test_stacks_through_bare_assembly_are_true(shape, frames, tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("the program is x86_64 assembly")
    program = build("bare_assembly.c", tmp_path)
    stacks = record(tmp_path, "--", program, shape, status=128 + signal.SIGPROF).stacks()
    assert_stacks(stacks, rf"{MAIN};{frames}$", among=frames.split(";")[-1] + "$")
