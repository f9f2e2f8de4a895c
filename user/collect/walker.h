/* Unwinding the stack of an event, on any thread. */
#pragma once

#include "collect/images.h"
#include "process/memory.h"

/* All that a walk may know of its process. Nothing in it changes during the walk. */
struct stack_view {
	const struct stack_event *event;
	struct space *space;
	struct jit_files *jit; /* NULL unless it has a jitdump */
	uint64_t initial_stack_pointer;
	uint64_t identity;
	uint32_t tid;	  /* of a thread that has the process's memory */
	bool is_in_doubt; /* mappings were lost, so `space` has gaps */
};

/* It belongs to one thread. */
struct walker {
	struct unwinder *unwinder;
	const struct host *host;
	bool may_wait; /* for files and processes; otherwise it puts such walks off */
	const struct stack_view *view;
	struct unwind_input input; /* too large to set up for each stack */
	struct process_memory memory;
};

/* The collector destroys it. Its first walker is its own. */
struct walker *walker_create(struct collector *collector, bool may_wait);
void walkers_destroy(struct collector *collector);

/* It borrows from the image, which must have no step waiting before the event. */
struct stack_view stack_view_of(const struct image *image, const struct stack_event *event);
struct unwind_result walker_walk(struct walker *walker, const struct stack_view *view);
