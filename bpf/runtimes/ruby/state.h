/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The state of a walk over Ruby's frames. */
#pragma once

#include "runtimes/interpreter/sites.h"
#include "runtimes/ruby/abi.h"

enum ruby_stage {
	/* context.h */
	RUBY_AT_SLOT = WALK_BEGIN + 1,
	RUBY_AT_CONTEXT,
	RUBY_AT_VM_LINK,
	RUBY_AT_HEAP_LINK,
	RUBY_AT_COLLECTIONS,
	/* frame.h */
	RUBY_AT_FRAME,
	RUBY_AT_ENVIRONMENT,
	RUBY_AT_OUTER_ENVIRONMENT,
	RUBY_AT_ENTRY,
	RUBY_AT_DEFINITION,
	RUBY_AT_ISEQ,
	RUBY_AT_BODY,
	RUBY_AT_LABEL,
	/* names.h */
	RUBY_AT_REFERENCE,
	RUBY_AT_VALUE,
	RUBY_AT_CLASS,
	RUBY_AT_EXTENSION,
	RUBY_AT_TABLE,
	RUBY_AT_TABLE_ENTRY,
	RUBY_AT_SHAPES_LINK,
	RUBY_AT_SHAPE,
	RUBY_AT_VARIABLES,
	RUBY_AT_PART,
};

/* What is kept for each thread. Each is 0 until it is known. */
struct ruby_thread {
	uint64_t slot_depth; /* how far from the thread pointer its current context is stored */
	uint64_t search_ns;  /* when a long search for that last began */
	uint64_t vm, collections; /* runtime addresses */
};

/* Runtime addresses, but for the counts and `method_id`. */
struct ruby_function {
	uint64_t class, definition, method_id;
	uint64_t iseq; /* 0 for a C method, and then so are the rest */
	uint64_t body, label, path, line_entries, line_index;
	uint32_t word_count, line_count, first_line;
};

/* Where a description has got to. */
struct ruby_naming {
	uint32_t index, next_index; /* into the arrays on the way to a string */
	uint32_t is_singleton, wants_attached;
	uint64_t variables, shapes, shape, key;
};

struct ruby_walk {
	struct ruby_thread thread;
	uint64_t stack_pointer, searched_depth, search_limit;
	uint64_t epoch;
	uint64_t next_frame, frames_end;
	/* The frame at hand. */
	uint64_t pc, magic, site_key;
	struct ruby_function function;
	struct ruby_naming naming;
	struct interpreted_frame shown;
};

_Static_assert(sizeof(struct ruby_walk) <= WALK_OWN_WORDS * sizeof(uint64_t), "no room");
_Static_assert(sizeof(struct ruby_thread) <= RUNTIME_THREAD_WORDS * sizeof(uint64_t), "no room");

static __always_inline struct ruby_walk *ruby_of(struct walk *walk)
{
	return (struct ruby_walk *)walk->own;
}

static __always_inline const struct ruby_facts *facts_of(const struct walk *walk)
{
	return (const struct ruby_facts *)walk->process.facts;
}

static __always_inline enum walk_task want_word(struct walk *walk, enum ruby_stage stage,
						uint64_t runtime_address)
{
	return want(walk, stage, runtime_address, sizeof(uint64_t));
}

/* Not nil, false, a small integer or the like. A read of those would cost a page fault. */
static __always_inline bool is_pointer(uint64_t value)
{
	return value >= WALK_PAGE_BYTES && !(value & 0xff00000000000007ULL);
}

static __always_inline enum walk_task tear(struct walk *walk)
{
	ruby_of(walk)->shown = (struct interpreted_frame){ .flags = INTERPRETED_TORN };
	return WALK_APPEND;
}

static __always_inline enum walk_task want_next_frame(struct walk *walk)
{
	struct ruby_walk *ruby = ruby_of(walk);

	if (ruby->next_frame >= ruby->frames_end)
		return WALK_STOP;
	return want(walk, RUBY_AT_FRAME, ruby->next_frame, RB_FRAME_ENVIRONMENT + sizeof(uint64_t));
}
