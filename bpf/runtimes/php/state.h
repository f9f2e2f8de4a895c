/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The state of a walk over PHP's frames. */
#pragma once

#include "runtimes/interpreter/sites.h"
#include "runtimes/php/abi.h"

enum php_stage {
	PHP_AT_REQUEST_TIME = WALK_BEGIN + 1,
	PHP_AT_FRAME_LINK,
	PHP_AT_FRAME,
	PHP_AT_GENERATOR,
	PHP_AT_FUNCTION,
	PHP_AT_INSTRUCTION,
	PHP_AT_CLASS,
	PHP_AT_STRING,
	PHP_AT_PART,
};

enum {
	PHP_PART_SLOTS = 4 /* a power of two */
};

struct php_string {
	uint64_t runtime_address; /* 0 if there is none */
	uint64_t length, hash;
	uint64_t hashed_address; /* neighbouring frames often share a class and a file */
};

/* The generators that wait in `yield from` for the running one. Each links to the next inwards. */
struct php_delegation {
	uint64_t outermost;	     /* 0 unless they are being shown */
	uint64_t shown;		     /* the last that was, or 0 */
	uint64_t outer, outer_frame; /* the one before the generator at hand */
};

struct php_walk {
	uint64_t epoch;
	uint64_t stack_pointer, instruction_register;
	uint64_t next_frame;
	struct php_delegation delegation;
	/* The frame at hand. */
	uint64_t site_key, instruction, class;
	uint32_t first_line, part;
	struct php_string strings[PHP_PART_SLOTS];
	struct interpreted_frame shown;
};

_Static_assert(sizeof(struct php_walk) <= WALK_OWN_WORDS * sizeof(uint64_t), "no room");

static __always_inline struct php_walk *php_of(struct walk *walk)
{
	return (struct php_walk *)walk->own;
}

static __always_inline const struct php_facts *facts_of(const struct walk *walk)
{
	return (const struct php_facts *)walk->process.facts;
}

static __always_inline enum walk_task tear(struct walk *walk)
{
	php_of(walk)->shown = (struct interpreted_frame){ .flags = INTERPRETED_TORN };
	return WALK_APPEND;
}
