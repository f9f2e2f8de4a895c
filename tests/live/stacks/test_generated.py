"""Stacks through generated code, at every instruction and in recordings."""

import json
import platform
import re

import pytest

from support.profiles import assert_stacks, record
from support.programs import Program
from support.pythons import python_of
from support.stack_cases import KERNELS, MAIN
from support.tools import BUILD, PROGRAMS, need, run

STEPPER = BUILD / "tests/tools/walk_stepper"
# HotSpot pads jumps only on some of Intel's processors, unless it is told to.
JAVA = ["java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xbatch",
        "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions"]
# A loop's poll enters this handler, at a pushf, with its return address not yet on the stack.
SAFEPOINT = r"no unwind information after 1 frames from generated \w+: 9c.*\n"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="judges x86_64's code")


def assert_every_walk_is_true(steps, *command):
    done = run(STEPPER, "-v", "-n", steps, *command)
    counts = json.loads(done.stdout)
    assert counts["in_generated"] == steps and counts["wrong"] == 0, (counts, done.stderr)
    assert re.sub(SAFEPOINT, "", done.stderr) == ""


@pytest.mark.parametrize("flags", ["-XX:TieredStopAtLevel=1 -XX:UseAVX=2", "-XX:-TieredCompilation",
                                   "-XX:-TieredCompilation -XX:+IntelJccErratumMitigation"])
def test_every_instruction_of_compiled_java_has_its_callers(flags, tmp_path):
    need("java", "javac")
    run("javac", "-d", tmp_path, PROGRAMS / "runtimes/Calls.java")
    assert_every_walk_is_true(4000, *JAVA, *flags.split(), "-cp", tmp_path, "Calls")


def test_every_instruction_of_pythons_trampolines_has_its_callers():
    script = """import os
def leaf(): pass
def outer(): leaf()
os.remove(f"/tmp/perf-{os.getpid()}.map")
print(flush=True)
while True: outer()"""
    assert_every_walk_is_true(3000, python_of("3.13"), "-X", "perf", "-c", script)


def test_generated_code_with_no_frame_pointer_is_crossed(tmp_path):
    Program("bare", KERNELS).build(tmp_path)
    stacks = record(tmp_path, "--no-off-cpu", "./bare", 3).stacks()
    assert_stacks(stacks, MAIN + "caller;[^;]+;callback", "callback", share=1)


def test_qemus_translated_code_is_crossed(tmp_path):
    need("qemu-x86_64")
    # The code can be read only while the process lives, so it waits before it exits.
    script = "import os, time; sum(i * i for i in range(500000)); time.sleep(0.5); os._exit(0)"
    stacks = record(tmp_path, "--no-off-cpu", "qemu-x86_64", "/usr/bin/python3", "-c",
                    script).stacks()
    assert_stacks(stacks, "^_start;.*;0x[0-9a-f]+(;|$)", "(^|;)0x[0-9a-f]{12}(;|$)", share=0.97)


def test_a_luajit_trace_that_goes_back_to_the_interpreter_is_crossed(tmp_path):
    need("luajit")
    script = """local function sines() local s = 0 for i = 1, 200 do s = s + math.sin(i) end end
                while os.clock() < 0.5 do sines() collectgarbage("count") end"""
    stacks = record(tmp_path, "--no-off-cpu", "luajit", "-e", script).stacks()
    assert_stacks(stacks, MAIN + "lua_cpcall;.*;lua_pcall;0x", "(^|;)0x[0-9a-f]{9}", share=0.95)
