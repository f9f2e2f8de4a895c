/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The working state of a capture, which is in the room before the scratch slot. */
#pragma once

#include "core/copy.h"
#include "runtimes/v8/abi.h"

enum {
	PAGE_BYTES = 4096,
	PAGE_WORDS = PAGE_BYTES / sizeof(uint64_t),
	SLOTS_BELOW = 2, /* the context and the closure */
};

struct closure_slot {
	uint64_t frame, closure;
};

struct search {
	struct v8_process layout;
	uint64_t page, stack_pointer, top;
	uint32_t frames_left, misses_left;
	uint32_t found_count;
	/* Neighbouring frames often share these. */
	uint64_t closure, script, script_id;
	struct v8_frame frame;
	uint64_t function[V8_FUNCTION_BYTES / sizeof(uint64_t)];
	uint64_t script_words[V8_SCRIPT_ID / sizeof(uint64_t) + 1];
	uint64_t words[SLOTS_BELOW + PAGE_WORDS];
	struct closure_slot found[PAGE_WORDS];
};

_Static_assert(sizeof(struct search) <= RUNTIME_ROOM_BYTES, "no room");
_Static_assert(sizeof(struct v8_process) <= RUNTIME_FACT_WORDS * sizeof(uint64_t), "no room");

static __always_inline struct search *search_of(struct scratch *slot)
{
	return (struct search *)slot - 1;
}

static __always_inline uint64_t function_word(const struct search *search, uint32_t offset)
{
	return search->function[offset % V8_FUNCTION_BYTES / sizeof(uint64_t)];
}
