/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finding the execution context of the thread's current fiber. A thread-local variable points to
 * it, but a stripped build does not say which. So the words next to the thread pointer are tried in
 * turn, once for each thread, for a context that owns the native stack in use. Those variables lie
 * below that pointer on x86, and above it on aarch64.
 */
#pragma once

#include "runtimes/ruby/state.h"

enum {
	/* A few native frames lie above the address that Ruby takes for the start of a stack. */
	RUBY_STACK_SLACK_BYTES = 4096
};

static __always_inline enum walk_task search(struct walk *walk)
{
	struct ruby_walk *ruby = ruby_of(walk);

	ruby->searched_depth += sizeof(uint64_t);
	if (ruby->searched_depth > ruby->search_limit)
		return WALK_STOP;
	return want_word(walk, RUBY_AT_SLOT,
			 walk->thread_pointer +
				 (is_x86() ? -ruby->searched_depth : ruby->searched_depth));
}

static __always_inline enum walk_task take_slot(struct walk *walk, uint64_t context)
{
	if (!is_pointer(context))
		return WALK_SEARCH;
	return want(walk, RUBY_AT_CONTEXT, context,
		    facts_of(walk)->layout.context_machine + RB_MACHINE_STACK_SIZE +
			    sizeof(uint64_t));
}

static __always_inline enum walk_task want_collections(struct walk *walk)
{
	uint64_t address = ruby_of(walk)->thread.collections;

	return address ? want_word(walk, RUBY_AT_COLLECTIONS, address) : want_next_frame(walk);
}

static __always_inline enum walk_task take_context(struct walk *walk, const uint8_t *context)
{
	const struct ruby_layout *layout = &facts_of(walk)->layout;
	struct ruby_walk *ruby = ruby_of(walk);
	const uint8_t *machine = context + layout->context_machine;
	uint64_t start = FIELD(uint64_t, machine, RB_MACHINE_STACK_START) + RUBY_STACK_SLACK_BYTES;
	uint64_t size = FIELD(uint64_t, machine, RB_MACHINE_STACK_SIZE) + RUBY_STACK_SLACK_BYTES;
	uint64_t stack = FIELD(uint64_t, context, RB_CONTEXT_STACK);
	uint64_t end = stack + FIELD(uint64_t, context, RB_CONTEXT_STACK_WORDS) * sizeof(uint64_t);
	uint64_t frame = FIELD(uint64_t, context, RB_CONTEXT_FRAME);

	if (!is_pointer(stack) || frame <= stack || frame >= end || end - stack > UINT32_MAX ||
	    (uint32_t)(end - frame) % layout->frame_bytes)
		return WALK_SEARCH;
	/* A thread changes its context a moment before it moves to that fiber's native stack. */
	if (start - ruby->stack_pointer > size)
		return ruby->thread.slot_depth ? tear(walk) : WALK_SEARCH;
	ruby->thread.slot_depth = ruby->searched_depth;
	ruby->next_frame = frame;
	ruby->frames_end = end - layout->frame_bytes; /* the first is a dummy */
	if (ruby->thread.vm)
		return want_collections(walk);
	return want_word(walk, RUBY_AT_VM_LINK,
			 FIELD(uint64_t, context, RB_CONTEXT_THREAD) + RB_THREAD_VM);
}

static __always_inline enum walk_task take_context_object(struct walk *walk, const uint8_t *object)
{
	const struct ruby_facts *facts = facts_of(walk);
	struct ruby_walk *ruby = ruby_of(walk);
	uint64_t word = FIELD(uint64_t, object, 0);

	switch (walk->stage) {
	case RUBY_AT_SLOT:
		return take_slot(walk, word);
	case RUBY_AT_CONTEXT:
		return take_context(walk, object);
	case RUBY_AT_VM_LINK:
		ruby->thread.vm = word;
		return word && facts->vm_heap
			       ? want_word(walk, RUBY_AT_HEAP_LINK, word + facts->vm_heap)
			       : want_next_frame(walk);
	case RUBY_AT_HEAP_LINK:
		ruby->thread.collections = word ? word + facts->heap_collections : 0;
		return want_collections(walk);
	case RUBY_AT_COLLECTIONS:
		/* What is on a stack now is freed by a later collection at the earliest. */
		ruby->epoch = walk->memory.got_bytes ? mix(walk->salt, word) : 0;
		return want_next_frame(walk);
	default:
		ruby->epoch = 0;
		return WALK_SEARCH;
	}
}
