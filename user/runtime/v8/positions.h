/* V8's tables that lead from an offset in bytecode or in machine code to a place in a script. */
#pragma once

#include "runtime/v8/heap.h"

/* A character of a function's script, and which of the code's inlined calls that function is. */
struct v8_place {
	uint32_t character; /* counted from 1; 0 if unknown */
	uint32_t inlining;  /* likewise; 0 for the code's own function */
};

struct v8_position {
	int32_t offset; /* it holds from here on */
	struct v8_place place;
};

struct v8_positions VEC_OF(struct v8_position);

struct v8_place v8_unpack_place(uint64_t packed);
struct v8_positions v8_read_positions(struct v8_heap *heap, uint64_t table);
/* For baseline code, whose table only tells how many bytes of it each bytecode became. */
struct v8_positions v8_read_baseline_positions(struct v8_heap *heap, uint64_t table,
					       uint64_t bytecode);
struct v8_place v8_place_at(const struct v8_positions *positions, int64_t offset);
