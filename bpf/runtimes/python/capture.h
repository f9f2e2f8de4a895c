/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending the CPython frames of one thread to its stack event. */
#pragma once

#include "core/goroutine.h"
#include "core/user_stack.h"
#include "runtimes/python/memory.h"

enum {
	/* A thread that is in no Python code looks through all thread states only this often. */
	PYTHON_SEARCH_GAP_NS = 20 * NS_PER_MS,
	PYTHON_LONG_SEARCH = 4096,
	PYTHON_SHORT_SEARCH = 8, /* new states come first */
	PYTHON_STEP_LIMIT = 3 * PYTHON_LONG_SEARCH + 16 * PYTHON_FRAME_LIMIT,
};

/* User space alone writes this, and then changes `status.python_generation`. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PYTHON_PROCESS_LIMIT);
	__type(key, struct process_key);
	__type(value, struct python_process);
} python_processes SEC(".maps") __weak;

static __always_inline bool may_run_python(const struct task_state *state)
{
	return state->python.runtime_address ||
	       state->python_generation != status.python_generation;
}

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

/* In python.bpf.c. Returns 1 at the end of the walk. */
int python_step(uint32_t slot_index);

static __always_inline long read_and_step(struct scratch *slot, struct task_struct *other)
{
	do_python_read(slot, other);
	return python_step(slot->index) != 0;
}

static long own_python_step(uint32_t index, struct copier *copier)
{
	return read_and_step(copier->scratch, NULL);
}

static long other_python_step(uint32_t index, struct copier *copier)
{
	return copier->other_task ? read_and_step(copier->scratch, copier->other_task) : 1;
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
	walk->stage = PYTHON_BEGIN;
	walk->memory.read_bytes = 0;
	walk->searches_left = now_ns - state->python_search_ns > PYTHON_SEARCH_GAP_NS
				      ? PYTHON_LONG_SEARCH
				      : PYTHON_SHORT_SEARCH;
	bpf_loop(PYTHON_STEP_LIMIT, is_other ? other_python_step : own_python_step, &copier, 0);
	if (walk->frame_count)
		state->python_thread = walk->own_thread;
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
	else if (may_run_python(state))
		capture_current_python(slot->index);
}
