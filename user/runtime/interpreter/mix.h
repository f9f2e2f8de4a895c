/*
 * Putting interpreted frames among native ones. One call of the interpreter's loop runs several
 * frames, and that run replaces the call's native frame:
 *
 *	native:       main  [loop]        sorted  [loop]  memcpy
 *	interpreted:        <module> rank         key
 *
 * A run that has a mark on the native stack needs no symbol, which matters as compilers split the
 * loop into nameless parts. One without a mark takes the next frame in the loop's code.
 */
#pragma once

#include "runtime/interpreter/functions.h"

/* These blocks of a stack event follow each other. */
struct interpreted_block {
	struct block block;
	struct interpreted_frame frame;
};

struct interpreted_stack {
	const struct interpreted_process *process;
	const struct interpreted_block *blocks;
	size_t block_count;
};

/* Replaces `mixed`, innermost first. Returns why the stack is incomplete, or NULL. */
const char *interpreted_stack_mix(struct function_cache *functions, struct profile *profile,
				  const struct interpreted_stack *stack,
				  struct unwind_result native, struct mixed_frame_vec *mixed);
