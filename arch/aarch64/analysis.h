/* Instruction analysis for aarch64, as `struct arch` describes it. */
#pragma once

#include "analysis/instruction.h"

extern const struct instruction_set aarch64_instructions;

bool aarch64_follows_call(const struct code_view *code, uint64_t address);
