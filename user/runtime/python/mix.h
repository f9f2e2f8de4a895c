/*
 * Putting Python frames among native ones. Each call of the evaluation loop leaves a mark on the
 * native stack, and its Python frames replace the native frame that holds the mark:
 *
 *	native:  main  [loop]        sorted  [loop]  memcpy
 *	Python:        <module> rank         key
 *
 * No symbol is needed for this, which matters as compilers split the loop into nameless parts.
 */
#pragma once

#include "runtime/python/functions.h"
#include "runtime/runtime.h"

/* The Python blocks of a stack event follow each other. */
struct python_block {
	struct block block;
	struct python_frame frame;
};

struct python_stack {
	const struct python_block *blocks;
	size_t block_count;
	uint32_t pid;
	uint64_t loop_start, loop_end; /* runtime addresses */
};

/* Replaces `mixed`, innermost first. Returns why the stack is incomplete, or NULL. */
const char *python_mix(struct python_functions *functions, struct profile *profile,
		       const struct python_stack *stack, struct unwind_result native,
		       struct mixed_frame_vec *mixed);
