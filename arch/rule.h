/*
 * A rule turns one frame's registers into its caller's. Unwind tables, instruction analysis and
 * frame pointers all yield this one kind.
 */
#pragma once

#include <stdbool.h>

#include "abi/registers.h"

/* As a base: the canonical frame address, which is the caller's stack pointer at its call. */
enum {
	RULE_BASE_CFA = 0xff
};

enum rule_kind {
	RULE_SAME,	/* the caller's value is still in the register */
	RULE_UNDEFINED, /* it is lost; for the return address, this frame is the root */
	RULE_VALUE,	/* base + offset */
	RULE_LOAD,	/* the word at base + offset, plus addend */
	/* Only from tables. The DWARF expression is `addend` bytes at `offset` in `expressions`. */
	RULE_EXPRESSION,
	RULE_LOAD_EXPRESSION, /* the word at the address that the expression yields */
};

struct rule_value {
	uint8_t kind;
	uint8_t base; /* one of this frame's registers, or RULE_BASE_CFA */
	int32_t offset;
	int32_t addend;
};

/* What a function of Go's runtime does to the stacks that abi/goroutine.h describes. */
enum rule_switch {
	RULE_SWITCH_NONE,
	RULE_SWITCH_KEEPS_FRAME, /* it moves to the system stack; its frame stays at the saved sp */
	RULE_SWITCH_CALLS_C, /* the same, but it moves its stack pointer even if already there */
	RULE_SWITCH_SAVES_CALLER,  /* it moves there, and the saved registers are its caller's */
	RULE_SWITCH_CALLS_BACK,	   /* it moves from C code back to the goroutine's stack */
	RULE_SWITCH_STARTS_THREAD, /* in the new thread, it has no caller */
	RULE_SWITCH_REPLACES_GOROUTINE, /* its callers did not run for the current goroutine */
};

struct rule {
	struct rule_value cfa;
	struct rule_value return_address;
	struct rule_value registers[REGISTER_LIMIT];
	bool is_signal_frame; /* the caller was interrupted, so its pc is not a return address */
	/* The rule yields no caller, but a later pc in the same frame: the target of a jump. */
	bool is_continuation;
	bool cfa_is_relative; /* `cfa` gives its distance from the stack pointer */
	uint8_t stack_switch;
	const uint8_t *expressions;
};

static inline struct rule_value rule_value_sum(uint8_t base, int32_t offset)
{
	return (struct rule_value){ .kind = RULE_VALUE, .base = base, .offset = offset };
}

static inline struct rule_value rule_value_load(uint8_t base, int32_t offset)
{
	return (struct rule_value){ .kind = RULE_LOAD, .base = base, .offset = offset };
}

/* Whether the value is a word in the frame. */
static inline bool rule_value_is_saved(const struct rule_value *value)
{
	return value->kind == RULE_LOAD && value->base == RULE_BASE_CFA && !value->addend;
}
