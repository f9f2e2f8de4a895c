/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending the CPython frames of one thread to its stack event. */
#pragma once

#include "goroutine.h"
#include "python_code.h"
#include "user_stack.h"

enum {
	/* pthread_self() is the thread pointer, or lies less than this far below it. */
	PYTHON_THREAD_ID_REACH_BYTES = 4096,
	/* A thread that is in no Python code looks through all thread states only this often. */
	PYTHON_SEARCH_GAP_NS = 20 * NS_PER_MS,
	PYTHON_LONG_SEARCH = 4096,
	PYTHON_SHORT_SEARCH = 8, /* new states come first */
};

/* User space alone writes this, and then changes `status.python_generation`. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PYTHON_PROCESS_LIMIT);
	__type(key, struct process_key);
	__type(value, struct python_process);
} python_processes SEC(".maps") __weak;

/* Returns true if the task has only now turned out to be in a Python process. */
static __always_inline bool learn_of_python(struct task_struct *task, struct task_state *state)
{
	uint32_t generation = status.python_generation;

	if (state->python_generation == generation)
		return false;
	struct process_key key = { state->pid, task->group_leader->start_time, task->self_exec_id };
	const struct python_process *process = bpf_map_lookup_elem(&python_processes, &key);

	state->python_generation = generation;
	if (!process || process->runtime_address == state->python.runtime_address)
		return false;
	state->python = *process;
	python_executables[executable_hash(task) % PYTHON_EXECUTABLE_SLOTS] = executable_hash(task);
	return true;
}

/* Begins the walk, if `walk->thread` is a state of this very thread and is running some code. */
static __always_inline bool enter_python_thread(struct python_walk *walk, struct task_struct *other)
{
	if (read_user(other, walk->text, PYTHON_THREAD_BYTES, walk->thread) ||
	    walk->thread_pointer - COPIED(uint64_t, walk->text, walk->layout.thread_id) >=
		    PYTHON_THREAD_ID_REACH_BYTES)
		return false;
	walk->frame = walk->c_frame = COPIED(uint64_t, walk->text, walk->layout.thread_top);
	if (walk->layout.has_c_frames)
		walk->frame = read_user_word(other, walk->c_frame + walk->layout.c_frame_frame);
	return walk->frame;
}

/* Tries the state that the thread had last time, and then those of each interpreter in turn. */
static __always_inline long search_python_step(struct python_walk *walk, struct task_struct *other)
{
	if (!walk->thread) {
		walk->interpreter = read_user_word(other, walk->interpreter_link);
		if (!walk->interpreter)
			return 1;
		walk->interpreter_link = walk->interpreter + walk->layout.interpreter_next;
		walk->thread =
			read_user_word(other, walk->interpreter + walk->layout.interpreter_threads);
		return 0;
	}
	if (enter_python_thread(walk, other))
		return 1;
	walk->thread = walk->interpreter ? COPIED(uint64_t, walk->text, PYTHON_THREAD_NEXT) : 0;
	return 0;
}

/* In 3.11, a flag marks the frame that a run of the loop began with. Its C frame places it. */
static __always_inline bool leave_c_frame(struct python_walk *walk, struct task_struct *other,
					  struct block *block)
{
	if (!walk->layout.c_frame_previous ||
	    !COPIED(uint8_t, walk->frame_copy, PYTHON_FRAME_IS_ENTRY))
		return true;
	block->runtime_address = walk->c_frame;
	walk->c_frame = read_user_word(other, walk->c_frame + walk->layout.c_frame_previous);
	return walk->frame == read_user_word(other, walk->c_frame + walk->layout.c_frame_frame);
}

/* Fills in the block of the frame at `walk->frame`, and moves on. False if memory makes no sense.
 */
static __always_inline bool read_python_frame(struct python_walk *walk, struct task_struct *other,
					      struct block *block)
{
	struct python_frame *frame = (struct python_frame *)(block + 1);
	uint64_t address = walk->frame;

	if (read_user(other, walk->frame_copy, PYTHON_FRAME_BYTES, address))
		return false;
	uint64_t owner = COPIED(uint8_t, walk->frame_copy, walk->layout.frame_owner);
	uint64_t code = COPIED(uint64_t, walk->frame_copy, walk->layout.frame_code);

	walk->frame = COPIED(uint64_t, walk->frame_copy, walk->layout.frame_previous);
	if (owner == PYTHON_OWNED_BY_C_STACK) {
		block->runtime_address = address;
		return true;
	}
	if (code != walk->code_address) {
		walk->code_address = code;
		if (read_user(other, walk->code, PYTHON_CODE_BYTES, code))
			return false;
		walk->code_id = python_code_id(walk, other);
		send_python_code(walk, other, (struct python_code_event *)(frame + 1));
	}
	int64_t offset = COPIED(uint64_t, walk->frame_copy, PYTHON_FRAME_INSTRUCTION) - code -
			 walk->layout.code_instructions;
	int64_t unit = offset >> 1;

	if (unit < -1 || unit > COPIED(int64_t, walk->code, PYTHON_OBJECT_LENGTH))
		return false;
	/* As in a traceback, a frame that is still being set up does not count. */
	if (unit >= COPIED(int32_t, walk->code, walk->layout.code_first_traceable) ||
	    owner == PYTHON_OWNED_BY_GENERATOR)
		*frame = (struct python_frame){ walk->code_id, offset };
	return leave_c_frame(walk, other, block);
}

static __always_inline long python_step(struct scratch *slot, struct task_struct *other)
{
	struct python_walk *walk = &slot->python;

	if (!walk->frame)
		return !walk->searches_left-- || search_python_step(walk, other) ? !walk->frame : 0;
	struct block *block = next_block(slot);

	if (!block)
		return 1;
	struct python_frame *frame = (struct python_frame *)(block + 1);

	*frame = (struct python_frame){ 0 };
	close_block(slot, block, BLOCK_PYTHON_FRAME, 0, sizeof(*frame));
	if (walk->frame_count++ == PYTHON_FRAME_LIMIT)
		frame->cut = PYTHON_TOO_DEEP;
	else if (!read_python_frame(walk, other, block))
		frame->cut = PYTHON_TORN;
	return frame->cut || !walk->frame;
}

static long own_python_step(uint32_t index, struct copier *copier)
{
	return python_step(copier->scratch, NULL);
}

static long other_python_step(uint32_t index, struct copier *copier)
{
	return copier->other_task ? python_step(copier->scratch, copier->other_task) : 1;
}

static __always_inline void capture_python_of(struct scratch *slot, struct task_struct *task,
					      struct task_state *state, bool is_other)
{
	struct copier copier = { slot, is_other ? task : NULL };
	struct python_walk *walk = &slot->python;
	uint64_t now_ns = slot->event.header.time_ns;

	learn_of_python(task, state);
	if (!state->python.runtime_address)
		return;
	walk->layout = state->python.layout;
	walk->pid = state->pid;
	walk->salt = mix(mix(task->group_leader->start_time, state->pid), task->self_exec_id);
	walk->thread_pointer = thread_pointer(task);
	walk->thread = state->python_thread;
	walk->interpreter_link = state->python.runtime_address + walk->layout.runtime_interpreters;
	walk->interpreter = walk->frame = walk->code_address = walk->file_address = 0;
	walk->searches_left = now_ns - state->python_search_ns > PYTHON_SEARCH_GAP_NS
				      ? PYTHON_LONG_SEARCH
				      : PYTHON_SHORT_SEARCH;
	bpf_loop(PYTHON_LONG_SEARCH + PYTHON_FRAME_LIMIT + 1,
		 is_other ? other_python_step : own_python_step, &copier, 0);
	if (walk->frame_count)
		state->python_thread = walk->thread;
	else if (now_ns - state->python_search_ns > PYTHON_SEARCH_GAP_NS)
		state->python_search_ns = now_ns;
}

/* In capture.bpf.c. */
int capture_current_python(uint32_t slot_index);

static __always_inline void capture_python(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	if (is_other)
		capture_python_of(slot, task, state, true);
	else if (state->python.runtime_address ||
		 state->python_generation != status.python_generation)
		capture_current_python(slot->index);
}
