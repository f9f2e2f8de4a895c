/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs of every interpreter are told about a process, and what they send back. */
#pragma once

#include "abi/runtime.h"

enum {
	INTERPRETED_FRAME_LIMIT = 2048,
	INTERPRETER_FACT_WORDS = RUNTIME_FACT_WORDS - 1,
	FUNCTION_PART_LIMIT = 8, /* a power of two */
	FUNCTION_PART_LIMIT_BYTES = 48 << 10,
	FUNCTION_LIMIT_BYTES = 52 << 10, /* of all its parts */
	FUNCTION_NAME_LIMIT_BYTES = 2 << 10,
	SENT_FUNCTION_SLOTS = 8 << 10,
};

/* The facts of its `struct runtime_process`. */
struct interpreter_process {
	uint64_t bias; /* of the interpreter's file: runtime address minus relative address */
	uint64_t facts[INTERPRETER_FACT_WORDS]; /* the runtime's own, about that file */
};

enum interpreted_flags {
	/* The outermost of the frames that one call of the interpreter's loop is running. */
	INTERPRETED_ENDS_RUN = 1,
	/* A function in C, which is in no call of the loop, but joins the run outside it. */
	INTERPRETED_IS_NATIVE = 2,
	/* The frames beyond it are on another native stack: that of whoever resumed this fiber. */
	INTERPRETED_ENDS_STACK = 4,
	/* Why there are no more frames, though the stack goes on. */
	INTERPRETED_TORN = 8,
	INTERPRETED_TOO_DEEP = 16,
};

/*
 * The data of a BLOCK_RUNTIME; these come innermost first. The block of one that ends a run has
 * the run's mark, which is an address inside the native frame of that call of the loop, or 0.
 */
struct interpreted_frame {
	uint64_t function_id; /* 0 if there is no function to show */
	uint32_t position;    /* within the function, in the runtime's own terms */
	uint32_t flags;
};

/* Sent before the first frame that has its id. A part that is too large is empty. */
struct function_event {
	struct event header;
	uint64_t function_id;
	uint64_t facts[2]; /* the runtime's own */
	uint32_t part_bytes[FUNCTION_PART_LIMIT];
	/* Where each part is that was not in memory, and so is zeros here; 0 for the others. */
	uint64_t absent_parts[FUNCTION_PART_LIMIT];
	uint8_t parts[];
};

/* The high halves of the ids sent lately. User space clears it when it forgets them. */
struct sent_functions {
	uint32_t marks[SENT_FUNCTION_SLOTS];
};
