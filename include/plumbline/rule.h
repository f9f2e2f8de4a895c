/*
 * A rule turns one frame's registers into its caller's. Unwind tables, instruction analysis and
 * frame pointers all yield this one kind.
 */
#pragma once

#include <stdbool.h>

#include "plumbline/registers.h"

/* As a base: the canonical frame address, which is the caller's stack pointer at its call. */
enum {
	RULE_BASE_CFA = 0xff
};

enum rule_kind {
	RULE_SAME,	/* the caller's value is still in the register */
	RULE_UNDEFINED, /* it is lost; for the return address, this frame is the root */
	RULE_VALUE,	/* base + offset */
	RULE_LOAD,	/* the word at base + offset, plus addend */
};

struct rule_value {
	uint8_t kind;
	uint8_t base; /* one of this frame's registers, or RULE_BASE_CFA */
	int32_t offset;
	int32_t addend;
};

struct rule {
	struct rule_value cfa;
	struct rule_value return_address;
	struct rule_value registers[REGISTER_LIMIT];
	bool is_signal_frame; /* the caller was interrupted, so its pc is not a return address */
};
