/*
 * The machine code that V8 has made of a function, with the calls that it inlined. Code is found by
 * an address inside it, and counts only if it belongs to the function that the frame was running.
 */
#pragma once

#include "runtime/v8/functions.h"

/* What tells a piece of code from a later one at its address. It has no padding. */
struct v8_code_head {
	uint64_t start; /* the runtime address of its first instruction; 0 if there is no code */
	uint64_t object, data, table;
	uint32_t size_bytes, kind;
};

struct v8_inlining {
	const struct v8_function *function;
	struct v8_place call;
};

struct v8_code {
	struct v8_code_head head;
	int64_t checked_ns; /* when it was last seen in place */
	struct v8_positions positions;
	VEC(struct v8_inlining) inlinings;
	struct v8_code *next;
};

/* The code that holds the address now. */
struct v8_code_head v8_code_head_at(struct v8_heap *heap, uint64_t runtime_address);
/* Or NULL. `function` is the owner's. Code that was last seen before the sample is checked. */
const struct v8_code *v8_code_find(struct v8_functions *functions, struct v8_heap *heap,
				   struct v8_frame owner, struct v8_function *function,
				   uint64_t runtime_address);
void v8_codes_destroy(struct v8_code *first);
