/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending the CPython frames of one thread to its stack event. */
#include "runtimes/hooks.h"
#include "runtimes/python/walk.h"

enum {
	/* A thread that is in no Python code looks through all thread states only this often. */
	PYTHON_SEARCH_GAP_NS = 20 * NS_PER_MS,
	PYTHON_LONG_SEARCH = 4096,
	PYTHON_SHORT_SEARCH = 8, /* new states come first */
};

/* What is kept for each thread. */
struct python_thread {
	uint64_t state_address; /* of its thread state, when last found */
	uint64_t search_ns;	/* when a long search for that last failed */
};

_Static_assert(sizeof(struct python_thread) <= RUNTIME_THREAD_WORDS * sizeof(uint64_t), "no room");

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	struct python_thread *thread = (void *)state->runtime.thread;
	struct python_walk *walk = own(walk_of(slot));
	uint64_t now_ns = slot->event.header.time_ns;

	walk->thread = thread->state_address;
	walk->searches_left = now_ns - thread->search_ns > PYTHON_SEARCH_GAP_NS
				      ? PYTHON_LONG_SEARCH
				      : PYTHON_SHORT_SEARCH;
	run_walk(slot, task, state, is_other);
	if (walk_of(slot)->frame_count)
		thread->state_address = walk->own_thread;
	else if (now_ns - thread->search_ns > PYTHON_SEARCH_GAP_NS)
		thread->search_ns = now_ns;
}
