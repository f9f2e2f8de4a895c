/* From abstract states to rules, and back. */
#pragma once

#include "analysis/state.h"

/* What the caller has once the function has returned. Its stack pointer is the CFA. */
struct caller {
	struct value return_address;
	struct value registers[REGISTER_LIMIT];
};

/* The caller that a return instruction, executed in `state`, has gone back to. */
void caller_after_return(const struct state *state, struct value return_address,
			 struct caller *caller);
/* The caller of a function that is entered in `state`. */
void caller_at_entry(const struct state *state, struct symbols *symbols, struct caller *caller);
/* The caller that `rule` finds from `state`. */
void caller_by_rule(const struct state *state, struct symbols *symbols, const struct rule *rule,
		    struct caller *caller);
/* Whether two callers have one stack pointer and one return address. */
bool caller_equal(const struct symbols *symbols, const struct caller *a, const struct caller *b);

/* False if `stack_pointer` is where it would be at the entry of a function that `caller` called. */
bool caller_is_above_frame(const struct symbols *symbols, const struct caller *caller,
			   struct value stack_pointer);

/* The rule that finds `caller` from `state`. False if its pc or stack pointer is out of reach. */
bool rule_to_caller(const struct state *state, const struct symbols *symbols,
		    const struct caller *caller, struct rule *rule);
/* The same for code that jumps on to `next`, whose "return address" is the jump's target. */
bool rule_to_continuation(const struct state *state, const struct symbols *symbols,
			  const struct caller *next, struct rule *rule);
