/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending the Ruby frames of one thread to its stack event. */
#include "runtimes/hooks.h"
#include "runtimes/interpreter/walk.h"
#include "runtimes/ruby/context.h"
#include "runtimes/ruby/frame.h"
#include "runtimes/ruby/names.h"

enum {
	/* Ruby's variables come first, unless a preloaded library such as jemalloc has many. */
	RUBY_SHORT_SEARCH_BYTES = 256,
	RUBY_LONG_SEARCH_BYTES = 8 << 10,
	/* A thread that has no context looks that far only this often. */
	RUBY_SEARCH_GAP_NS = 100 * NS_PER_MS,
};

static __always_inline enum walk_task take_objects(struct walk *walk)
{
	enum walk_task task = WALK_USE;

	if (walk->stage == RUBY_AT_FRAME)
		task = go_on(walk, take_frame(walk, fetched_object(walk)));
	if (task != WALK_USE)
		return task;
	const uint8_t *object = fetched_object(walk);

	if (walk->stage < RUBY_AT_FRAME)
		return take_context_object(walk, object);
	if (walk->stage <= RUBY_AT_OUTER_ENVIRONMENT)
		return take_environment(walk, object);
	return walk->stage <= RUBY_AT_LABEL ? take_function_object(walk, object)
					    : take_naming_object(walk, object);
}

static __always_inline enum walk_task take_step(struct walk *walk)
{
	struct ruby_walk *ruby = ruby_of(walk);
	enum walk_task task = take_objects(walk);

	if (task == WALK_SEARCH)
		task = search(walk);
	if (task == WALK_SHOW) {
		remember_site(ruby->site_key, &ruby->shown);
		begin_description(walk);
		task = is_described(ruby->shown.function_id) ? WALK_APPEND : WALK_DESCRIBE;
	}
	if (task == WALK_DESCRIBE)
		task = describe(walk);
	if (task == WALK_APPEND)
		task = append_frame(walk, ruby->shown, 0) ? want_next_frame(walk) : WALK_STOP;
	return task;
}

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	struct ruby_thread *thread = (void *)state->runtime.thread;
	struct ruby_walk *ruby = ruby_of(walk_of(slot));
	uint64_t now_ns = slot->event.header.time_ns;

	ruby->stack_pointer = USER_REGISTER(task, sp, sp);
	ruby->searched_depth = thread->slot_depth ? thread->slot_depth - sizeof(uint64_t) : 0;
	ruby->search_limit = thread->slot_depth ?: RUBY_SHORT_SEARCH_BYTES;
	if (!thread->slot_depth && now_ns - thread->search_ns > RUBY_SEARCH_GAP_NS) {
		thread->search_ns = now_ns;
		ruby->search_limit = RUBY_LONG_SEARCH_BYTES;
	}
	ruby->thread = *thread;
	run_walk(slot, task, state, is_other);
	*thread = ruby->thread;
}
