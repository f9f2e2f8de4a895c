/* Derives a rule from instructions, for any architecture. See docs/instruction-analysis.md. */
#pragma once

#include "analysis/instruction.h"

/* The contract is that of `analyze` in `struct arch`. */
bool analysis_derive_rule(struct analysis_scratch *scratch, const struct instruction_set *set,
			  const struct code_view *view, uint64_t address, bool after_call,
			  struct rule *rule);
