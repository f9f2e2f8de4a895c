/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What a walk over CPython's frames keeps between its steps. */
#pragma once

#include "runtimes/interpreter/walk.h"
#include "runtimes/python/abi.h"

enum python_stage {
	PYTHON_AT_INTERPRETER_LINK = WALK_BEGIN + 1,
	PYTHON_AT_THREAD_LINK,
	PYTHON_AT_THREAD,
	PYTHON_AT_C_FRAME,
	PYTHON_AT_FRAME,
	PYTHON_AT_CODE,
	PYTHON_AT_COPY,
	PYTHON_AT_FILE,
	PYTHON_AT_NAME,
	PYTHON_AT_CODE_TYPE,
	PYTHON_AT_PART_HEAD,
	PYTHON_AT_PART,
};

/* What is kept of the code object that was read last. */
struct python_code {
	uint64_t runtime_address, id, type, copies;
	uint64_t parts[FUNCTION_PART_LIMIT];
	int64_t unit_count;
	int32_t first_line, first_traceable;
	uint64_t file_address, file_hash; /* neighbouring frames often share it */
};

struct python_walk {
	uint32_t searches_left;
	/* Runtime addresses: of what is to be read next, and of what was. */
	uint64_t interpreter_link, interpreter, thread, outer_c_frame, frame;
	uint64_t own_thread, c_frame;
	/* The frame at hand. */
	uint64_t mark;
	uint64_t instruction, first_instruction;
	uint32_t owner, is_entry, copy;
	struct interpreted_frame shown;
	struct python_code code;
};

_Static_assert(sizeof(struct python_walk) <= WALK_OWN_WORDS * sizeof(uint64_t), "no room");

static __always_inline struct python_walk *own(struct walk *walk)
{
	return (struct python_walk *)walk->own;
}

static __always_inline const struct python_facts *facts_of(const struct walk *walk)
{
	return (const struct python_facts *)walk->process.facts;
}

static __always_inline const struct python_layout *layout_of(const struct walk *walk)
{
	return &facts_of(walk)->layout;
}
