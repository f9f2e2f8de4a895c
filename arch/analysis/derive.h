/* Derives a rule from instructions, for any architecture. See docs/instruction-analysis.md. */
#pragma once

#include "analysis/instruction.h"

/* Working memory for the analysis, which allocates nothing itself. */
struct analysis_scratch;
struct analysis_scratch *analysis_scratch_create(void);
void analysis_scratch_destroy(struct analysis_scratch *scratch);

enum analysis_option {
	ANALYSIS_AFTER_CALL = 1, /* the address is a return address, not an interrupted pc */
	ANALYSIS_BRIEF = 2,	 /* there is another way out of the frame, so give up early */
};

/* The rule at `address`, in bounded time. False if the code does not prove one rule. */
bool analysis_derive_rule(struct analysis_scratch *scratch, const struct instruction_set *set,
			  const struct code_view *view, uint64_t address, unsigned int options,
			  struct rule *rule);
