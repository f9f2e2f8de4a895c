/* Instruction analysis for aarch64, as `struct arch` describes it. */
#pragma once

#include "analysis/instruction.h"

extern const struct instruction_set aarch64_instructions;

bool aarch64_analyze(struct analysis_scratch *scratch, const struct code_view *code,
		     uint64_t address, bool after_call, struct rule *rule);
bool aarch64_follows_call(const struct code_view *code, uint64_t address);
