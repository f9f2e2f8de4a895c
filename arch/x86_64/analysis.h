/* Instruction analysis for x86_64, as `struct arch` describes it. */
#pragma once

#include "analysis/instruction.h"

extern const struct instruction_set x86_64_instructions;

bool x86_64_follows_call(const struct code_view *code, uint64_t address);
