"""Code that runs on a frame, or on a stack, which other code has set up for it."""

import platform

import pytest

from support.profiles import MAIN, assert_stacks, record
from support.tools import build

generates = pytest.mark.skipif(platform.machine() != "x86_64", reason="its code is for x86_64")


def stacks_of(folder, mode):
    program = build("unwind/borrowed.c", folder, "-fno-stack-clash-protection")
    return record(folder, "--no-off-cpu", program, mode).stacks()


@generates
def test_generated_code_with_no_exit_has_the_frame_that_was_proved_elsewhere(tmp_path):
    stacks = stacks_of(tmp_path, "frame")
    assert_stacks(stacks, MAIN + ";jumping;enter;0x", "0x[0-9a-f]+0(0e|11)$", at_least=200)


@generates
def test_code_in_a_memory_file_that_is_still_being_written_is_generated_code(tmp_path):
    assert_stacks(stacks_of(tmp_path, "twice"), MAIN + ";enter;0x", "0x[0-9a-f]+$", share=0.9)


def test_a_main_thread_that_has_moved_to_another_stack_leads_back_to_its_first(tmp_path):
    assert_stacks(stacks_of(tmp_path, "stack"), MAIN + ";change_stack;elsewhere", "elsewhere",
                  share=1)
