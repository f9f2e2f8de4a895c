/* Runs a function's call frame instructions as far as one address, which gives the rule there. */
#pragma once

#include "arch.h"
#include "unwind/cfi_section.h"

/* The rule borrows the section's bytes if it holds an expression. */
enum cfi_answer cfi_rule_at(struct cfi_section *section, const struct arch *arch,
			    uint64_t relative_address, struct rule *rule);
