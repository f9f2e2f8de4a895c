/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The steps of the walk over a thread's CPython frames. */
#pragma once

#include "runtimes/python/code.h"

enum {
	/* pthread_self() is the thread pointer, or lies less than this far below it. */
	THREAD_ID_REACH_BYTES = 4096
};

/* Tries the state that the thread had last time, and then those of each interpreter in turn. */
static __always_inline enum walk_task search(struct walk *walk)
{
	if (!own(walk)->searches_left--)
		return WALK_STOP;
	if (own(walk)->thread)
		return want(walk, PYTHON_AT_THREAD, own(walk)->thread,
			    layout_of(walk)->thread_id + sizeof(uint64_t));
	return want(walk, PYTHON_AT_INTERPRETER_LINK, own(walk)->interpreter_link,
		    sizeof(uint64_t));
}

static __always_inline enum walk_task begin(struct walk *walk)
{
	own(walk)->interpreter_link = walk->process.bias + facts_of(walk)->runtime +
				      layout_of(walk)->runtime_interpreters;
	own(walk)->interpreter = own(walk)->mark = own(walk)->code.runtime_address =
		own(walk)->code.file_address = 0;
	return WALK_SEARCH;
}

static __always_inline enum walk_task take_interpreter(struct walk *walk, uint64_t address)
{
	if (!address)
		return WALK_STOP;
	own(walk)->interpreter = address;
	own(walk)->interpreter_link = address + layout_of(walk)->interpreter_next;
	return want(walk, PYTHON_AT_THREAD_LINK, address + layout_of(walk)->interpreter_threads,
		    sizeof(uint64_t));
}

/* The search ends at a state that is this very thread's, and is running some code. */
static __always_inline enum walk_task take_thread(struct walk *walk, const uint8_t *thread)
{
	uint64_t top = FIELD(uint64_t, thread, layout_of(walk)->thread_top);
	uint64_t id = FIELD(uint64_t, thread, layout_of(walk)->thread_id);

	own(walk)->own_thread = own(walk)->thread;
	own(walk)->thread =
		own(walk)->interpreter ? FIELD(uint64_t, thread, layout_of(walk)->thread_next) : 0;
	if (!top || walk->thread_pointer - id >= THREAD_ID_REACH_BYTES)
		return WALK_SEARCH;
	if (layout_of(walk)->has_c_frames)
		return want(walk, PYTHON_AT_C_FRAME, top, PYTHON_C_FRAME_BYTES);
	return want(walk, PYTHON_AT_FRAME, top, layout_of(walk)->frame_bytes);
}

static __always_inline enum walk_task tear(struct walk *walk)
{
	own(walk)->shown.flags = INTERPRETED_TORN;
	return WALK_APPEND;
}

/* Each C frame but the first must agree with the frames about where its run of the loop is. */
static __always_inline enum walk_task take_c_frame(struct walk *walk, const uint8_t *c_frame)
{
	uint64_t frame = FIELD(uint64_t, c_frame, layout_of(walk)->c_frame_frame);

	own(walk)->c_frame = walk->memory.wanted_address;
	own(walk)->outer_c_frame = FIELD(uint64_t, c_frame, layout_of(walk)->c_frame_previous);
	if (own(walk)->mark)
		return frame == own(walk)->frame ? WALK_APPEND : tear(walk);
	return frame ? want(walk, PYTHON_AT_FRAME, frame, layout_of(walk)->frame_bytes)
		     : WALK_SEARCH;
}

/* A frame of the interpreter's own. Those in a call of the loop lie on the native stack. */
static __always_inline enum walk_task take_entry_frame(struct walk *walk)
{
	struct python_walk *python = own(walk);

	if (layout_of(walk)->has_base_frame && !python->frame)
		return walk->frame_count ? WALK_STOP : WALK_SEARCH;
	if (python->owner == PYTHON_OWNED_BY_LOOP) {
		python->mark = walk->memory.wanted_address;
		python->shown.flags = INTERPRETED_ENDS_RUN;
	}
	return WALK_APPEND;
}

static __always_inline enum walk_task take_frame(struct walk *walk, const uint8_t *frame)
{
	const struct python_layout *layout = layout_of(walk);
	struct python_walk *python = own(walk);
	uint64_t code =
		FIELD(uint64_t, frame, layout->frame_code) & ~(uint64_t)PYTHON_REFERENCE_TAGS;

	python->frame = FIELD(uint64_t, frame, layout->frame_previous);
	python->owner = layout->frame_owner ? FIELD(uint8_t, frame, layout->frame_owner) : 0;
	python->copy = layout->frame_copy ? FIELD(uint32_t, frame, layout->frame_copy) : 0;
	python->is_entry = FIELD(uint8_t, frame, PYTHON_FRAME_IS_ENTRY);
	python->instruction = FIELD(uint64_t, frame, layout->frame_instruction);
	python->first_instruction = code + layout->code_bytes;
	python->shown = (struct interpreted_frame){ 0 };
	python->mark = 0;
	if (python->owner >= PYTHON_OWNED_BY_LOOP)
		return take_entry_frame(walk);
	if (!code)
		return tear(walk);
	if (code == python->code.runtime_address)
		return WALK_SHOW;
	python->code.runtime_address = code;
	return want(walk, PYTHON_AT_CODE, code, layout->code_bytes);
}

static __always_inline enum walk_task show_frame(struct walk *walk)
{
	struct python_walk *python = own(walk);
	const struct python_code *code = &python->code;
	int64_t offset = python->instruction - python->first_instruction, unit = offset >> 1;

	if (!code->type)
		return tear(walk);
	if (layout_of(walk)->runs == PYTHON_RUNS_SINGLE) {
		python->shown = (struct interpreted_frame){ code->id, python->instruction,
							    INTERPRETED_ENDS_RUN };
		return WALK_APPEND;
	}
	/* Without the interpreter's lock, each thread but the first runs a copy of its own. */
	if (python->copy)
		return want(walk, PYTHON_AT_COPY,
			    code->copies + PYTHON_COPIES_ENTRIES + python->copy * sizeof(uint64_t),
			    sizeof(uint64_t));
	if (unit < -1 || unit > code->unit_count)
		return tear(walk);
	/* As in a traceback, a frame that is still being set up does not count. */
	if (unit >= code->first_traceable || python->owner == PYTHON_OWNED_BY_GENERATOR)
		python->shown = (struct interpreted_frame){ code->id, offset };
	if (layout_of(walk)->runs != PYTHON_RUNS_FLAGGED || !python->is_entry)
		return WALK_APPEND;
	python->mark = python->c_frame;
	python->shown.flags = INTERPRETED_ENDS_RUN;
	return want(walk, PYTHON_AT_C_FRAME, python->outer_c_frame, PYTHON_C_FRAME_BYTES);
}

static __always_inline enum walk_task append_shown(struct walk *walk)
{
	struct python_walk *python = own(walk);

	if (!append_frame(walk, python->shown, python->mark) || !python->frame)
		return WALK_STOP;
	return want(walk, PYTHON_AT_FRAME, python->frame, layout_of(walk)->frame_bytes);
}

/* For the stages that most frames do not need. */
static __always_inline enum walk_task take_rare_object(struct walk *walk)
{
	const uint8_t *object = fetched_object(walk);

	switch (walk->stage) {
	case PYTHON_AT_INTERPRETER_LINK:
		return take_interpreter(walk, FIELD(uint64_t, object, 0));
	case PYTHON_AT_THREAD_LINK:
		own(walk)->thread = FIELD(uint64_t, object, 0);
		return WALK_SEARCH;
	case PYTHON_AT_THREAD:
		return take_thread(walk, object);
	case PYTHON_AT_C_FRAME:
		return take_c_frame(walk, object);
	case PYTHON_AT_COPY:
		own(walk)->first_instruction = FIELD(uint64_t, object, 0);
		own(walk)->copy = 0;
		return WALK_SHOW;
	case PYTHON_AT_CODE_TYPE:
		return take_code_type(walk, object);
	case PYTHON_AT_PART_HEAD:
		return take_part_head(walk, object);
	case PYTHON_AT_PART:
		return take_part(walk);
	default:
		return begin(walk);
	}
}

static __always_inline enum walk_task take_objects(struct walk *walk)
{
	enum walk_task task = WALK_USE;

	if (walk->stage == PYTHON_AT_FRAME)
		task = go_on(walk, take_frame(walk, fetched_object(walk)));
	if (task == WALK_USE && walk->stage == PYTHON_AT_CODE)
		task = go_on(walk, take_code(walk, fetched_object(walk)));
	if (task != WALK_USE)
		return task;
	if (walk->stage == PYTHON_AT_FILE || walk->stage == PYTHON_AT_NAME)
		return take_string(walk, fetched_object(walk));
	return take_rare_object(walk);
}

static __always_inline enum walk_task take_step(struct walk *walk)
{
	enum walk_task task = take_objects(walk);

	if (task == WALK_SEARCH)
		task = search(walk);
	if (task == WALK_DESCRIBE)
		task = describe_if_new(walk);
	if (task == WALK_SHOW)
		task = show_frame(walk);
	if (task == WALK_APPEND)
		task = append_shown(walk);
	return task;
}
