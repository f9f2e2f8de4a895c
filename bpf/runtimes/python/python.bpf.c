/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending the CPython frames of one thread to its stack event. */
#include "runtimes/hooks.h"
#include "runtimes/python/walk.h"

enum {
	/* A thread that is in no Python code looks through all thread states only this often. */
	PYTHON_SEARCH_GAP_NS = 20 * NS_PER_MS,
	PYTHON_LONG_SEARCH = 4096,
	PYTHON_SHORT_SEARCH = 8, /* new states come first */
	PYTHON_STEP_LIMIT = 3 * PYTHON_LONG_SEARCH + 16 * PYTHON_FRAME_LIMIT,
};

/* What is kept for each thread. */
struct python_thread {
	uint64_t state_address; /* of its thread state, when last found */
	uint64_t search_ns;	/* when a long search for that last failed */
};

_Static_assert(sizeof(struct python_thread) <= RUNTIME_THREAD_WORDS * sizeof(uint64_t), "no room");
_Static_assert(sizeof(struct python_process) <= RUNTIME_FACT_WORDS * sizeof(uint64_t), "no room");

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

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	struct copier copier = { slot, is_other ? task : NULL };
	const struct python_process *process = (const void *)state->runtime.process.facts;
	struct python_thread *thread = (void *)state->runtime.thread;
	struct python_walk *walk = walk_of(slot);
	uint64_t now_ns = slot->event.header.time_ns;

	walk->layout = process->layout;
	walk->pid = state->pid;
	walk->salt = mix(mix(task->group_leader->start_time, state->pid), task->self_exec_id);
	walk->thread_pointer = thread_pointer(task);
	walk->thread = thread->state_address;
	walk->interpreter_link = process->runtime_address + walk->layout.runtime_interpreters;
	walk->stage = PYTHON_BEGIN;
	walk->frame_count = walk->memory.read_bytes = 0;
	walk->searches_left = now_ns - thread->search_ns > PYTHON_SEARCH_GAP_NS
				      ? PYTHON_LONG_SEARCH
				      : PYTHON_SHORT_SEARCH;
	bpf_loop(PYTHON_STEP_LIMIT, is_other ? other_python_step : own_python_step, &copier, 0);
	if (walk->frame_count)
		thread->state_address = walk->own_thread;
	else if (now_ns - thread->search_ns > PYTHON_SEARCH_GAP_NS)
		thread->search_ns = now_ns;
}
