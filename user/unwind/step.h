/* What the files of the careful step share. A `try_` function that fails leaves the walk as it was.
 */
#pragma once

#include "unwind/walk.h"

/* One way out of a frame. */
struct attempt {
	struct frame_registers caller;
	struct position position;
	bool has_pc; /* the caller's registers were found, whatever the checks then said */
	bool is_continuation;
};

static inline uint64_t *stack_pointer_of(struct walk *walk)
{
	return &walk->machine.registers.value[walk->machine.arch->stack_pointer];
}

/* Notes a move to another stack. False if the walk has been there before. */
bool note_jump(struct walk *walk, uint64_t to);
/* Finds the attempt's position from its caller's pc. */
bool check_caller(struct walk *walk, struct attempt *attempt, enum site_kind kind);
bool try_rule(struct walk *walk, struct rule *rule, struct attempt *attempt);
bool try_site(struct walk *walk, struct site site, struct attempt *attempt);
/* What the instructions say, where a table or a presumption has failed. */
bool try_second_opinion(struct walk *walk, struct attempt *attempt);

/* For a frame that no table covers and no rule fits: generated code, or code like it. */
bool try_without_table(struct walk *walk, struct attempt *attempt);
/* When all else has failed. It leaves the reason as it was. */
bool try_runtimes_chain(struct walk *walk, struct attempt *attempt);
/* For a rule with a `stack_switch`. */
bool try_go_switch(struct walk *walk, struct rule *rule, struct attempt *attempt);

/* Corrects the caller that `rule` has given, if an exception is about to land. */
void follow_exception(struct walk *walk, const struct rule *rule, struct frame_registers *caller);
/* After an attempt whose return address follows no call: it may be an exception's landing pad. */
bool try_landing_pad(struct walk *walk, struct attempt *attempt);
