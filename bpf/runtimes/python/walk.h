/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The walk over a thread's CPython frames, as steps. Each takes in one of the interpreter's objects
 * and says which it wants next. Its caller does the reading, so the walk is the same for the
 * current task and for a sleeping one, and is a global function, which the verifier checks once.
 */
#pragma once

#include "runtimes/python/code.h"

enum {
	/* pthread_self() is the thread pointer, or lies less than this far below it. */
	THREAD_ID_REACH_BYTES = 4096
};

/* Tries the state that the thread had last time, and then those of each interpreter in turn. */
static __always_inline enum python_task search(struct python_walk *walk)
{
	if (!walk->searches_left--)
		return PYTHON_STOP;
	if (walk->thread)
		return want(walk, PYTHON_AT_THREAD, walk->thread, PYTHON_THREAD_BYTES);
	return want(walk, PYTHON_AT_INTERPRETER_LINK, walk->interpreter_link, sizeof(uint64_t));
}

static __always_inline enum python_task begin(struct python_walk *walk)
{
	forget_copies(&walk->memory);
	walk->interpreter = walk->code.runtime_address = walk->code.file_address = 0;
	return PYTHON_SEARCH;
}

static __always_inline enum python_task take_interpreter(struct python_walk *walk, uint64_t address)
{
	if (!address)
		return PYTHON_STOP;
	walk->interpreter = address;
	walk->interpreter_link = address + walk->layout.interpreter_next;
	return want(walk, PYTHON_AT_THREAD_LINK, address + walk->layout.interpreter_threads,
		    sizeof(uint64_t));
}

/* The search ends at a state that is this very thread's, and is running some code. */
static __always_inline enum python_task take_thread(struct python_walk *walk, const uint8_t *thread)
{
	uint64_t top = FIELD(uint64_t, thread, walk->layout.thread_top);
	uint64_t id = FIELD(uint64_t, thread, walk->layout.thread_id);

	walk->own_thread = walk->thread;
	walk->thread = walk->interpreter ? FIELD(uint64_t, thread, PYTHON_THREAD_NEXT) : 0;
	if (!top || walk->thread_pointer - id >= THREAD_ID_REACH_BYTES)
		return PYTHON_SEARCH;
	if (walk->layout.has_c_frames)
		return want(walk, PYTHON_AT_C_FRAME, top, PYTHON_C_FRAME_BYTES);
	return want(walk, PYTHON_AT_FRAME, top, PYTHON_FRAME_BYTES);
}

static __always_inline enum python_task tear(struct python_walk *walk)
{
	walk->shown.cut = PYTHON_TORN;
	return PYTHON_APPEND;
}

/* Each C frame but the first must agree with the frames about where its run of the loop is. */
static __always_inline enum python_task take_c_frame(struct python_walk *walk,
						     const uint8_t *c_frame)
{
	uint64_t frame = FIELD(uint64_t, c_frame, walk->layout.c_frame_frame);

	walk->c_frame = walk->memory.wanted_address;
	walk->outer_c_frame = FIELD(uint64_t, c_frame, walk->layout.c_frame_previous);
	if (walk->frame_count)
		return frame == walk->frame ? PYTHON_APPEND : tear(walk);
	return frame ? want(walk, PYTHON_AT_FRAME, frame, PYTHON_FRAME_BYTES) : PYTHON_SEARCH;
}

static __always_inline enum python_task take_frame(struct python_walk *walk, const uint8_t *frame)
{
	uint64_t code = FIELD(uint64_t, frame, walk->layout.frame_code);

	walk->frame = FIELD(uint64_t, frame, walk->layout.frame_previous);
	walk->owner = FIELD(uint8_t, frame, walk->layout.frame_owner);
	walk->is_entry = FIELD(uint8_t, frame, PYTHON_FRAME_IS_ENTRY);
	walk->offset = FIELD(uint64_t, frame, PYTHON_FRAME_INSTRUCTION) - code -
		       walk->layout.code_instructions;
	walk->shown = (struct python_frame){ 0 };
	walk->mark = 0;
	if (walk->frame_count++ == PYTHON_FRAME_LIMIT) {
		walk->shown.cut = PYTHON_TOO_DEEP;
		return PYTHON_APPEND;
	}
	if (walk->owner == PYTHON_OWNED_BY_C_STACK) {
		walk->mark = walk->memory.wanted_address;
		return PYTHON_APPEND;
	}
	if (!code)
		return tear(walk);
	if (code == walk->code.runtime_address)
		return PYTHON_SHOW;
	walk->code.runtime_address = code;
	return want(walk, PYTHON_AT_CODE, code, PYTHON_CODE_BYTES);
}

static __always_inline enum python_task show_frame(struct python_walk *walk)
{
	int64_t unit = walk->offset >> 1;

	if (!walk->code.type || unit < -1 || unit > walk->code.unit_count)
		return tear(walk);
	/* As in a traceback, a frame that is still being set up does not count. */
	if (unit >= walk->code.first_traceable || walk->owner == PYTHON_OWNED_BY_GENERATOR)
		walk->shown = (struct python_frame){ walk->code.id, walk->offset };
	if (!walk->layout.c_frame_previous || !walk->is_entry)
		return PYTHON_APPEND;
	/* In 3.11, a flag marks the first frame of a run of the loop. Its C frame places it. */
	walk->mark = walk->c_frame;
	return want(walk, PYTHON_AT_C_FRAME, walk->outer_c_frame, PYTHON_C_FRAME_BYTES);
}

static __always_inline enum python_task append_frame(struct scratch *slot)
{
	struct python_walk *walk = walk_of(slot);
	struct block *block = next_block(slot);

	if (!block)
		return PYTHON_STOP;
	*(struct python_frame *)(block + 1) = walk->shown;
	close_block(slot, block, BLOCK_RUNTIME, walk->mark, sizeof(walk->shown));
	if (walk->shown.cut || !walk->frame)
		return PYTHON_STOP;
	return want(walk, PYTHON_AT_FRAME, walk->frame, PYTHON_FRAME_BYTES);
}

/* For the stages that most frames do not need. */
static __always_inline enum python_task take_rare_object(struct scratch *slot)
{
	struct python_walk *walk = walk_of(slot);
	const uint8_t *object = fetched_object(&walk->memory);

	switch (walk->stage) {
	case PYTHON_AT_INTERPRETER_LINK:
		return take_interpreter(walk, FIELD(uint64_t, object, 0));
	case PYTHON_AT_THREAD_LINK:
		walk->thread = FIELD(uint64_t, object, 0);
		return PYTHON_SEARCH;
	case PYTHON_AT_THREAD:
		return take_thread(walk, object);
	case PYTHON_AT_C_FRAME:
		return take_c_frame(walk, object);
	case PYTHON_AT_CODE_TYPE:
		return take_code_type(walk, object);
	case PYTHON_AT_PART_HEAD:
		return take_part_head(slot, object);
	case PYTHON_AT_PART:
		return take_part(walk, (struct python_code_event *)next_block(slot));
	default:
		return begin(walk);
	}
}

/* A step costs as much as the work in it, so it goes on for as long as objects are at hand. */
static __always_inline enum python_task go_on(struct python_walk *walk, enum python_task task)
{
	if (task != PYTHON_FETCH)
		return task;
	return find_wanted(&walk->memory) ? PYTHON_USE : PYTHON_COPY;
}

static __always_inline enum python_task take_objects(struct scratch *slot)
{
	struct python_walk *walk = walk_of(slot);
	enum python_task task = PYTHON_USE;

	if (walk->stage == PYTHON_AT_FRAME)
		task = go_on(walk, take_frame(walk, fetched_object(&walk->memory)));
	if (task == PYTHON_USE && walk->stage == PYTHON_AT_CODE)
		task = go_on(walk, take_code(walk, fetched_object(&walk->memory)));
	if (task != PYTHON_USE)
		return task;
	if (walk->stage == PYTHON_AT_FILE || walk->stage == PYTHON_AT_NAME)
		return take_string(walk, fetched_object(&walk->memory));
	return take_rare_object(slot);
}

/* Returns 1 at the end of the walk. */
__noinline int python_step(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);

	if (!slot)
		return 1;
	struct python_walk *walk = walk_of(slot);
	enum python_task task = take_objects(slot);

	if (task == PYTHON_SEARCH)
		task = search(walk);
	if (task == PYTHON_DESCRIBE)
		task = describe_if_new(walk);
	if (task == PYTHON_SHOW)
		task = show_frame(walk);
	if (task == PYTHON_APPEND)
		task = append_frame(slot);
	if (go_on(walk, task) == PYTHON_COPY)
		plan_read(&walk->memory);
	return task == PYTHON_STOP;
}
