/* Unwinding the stack of an event, on any thread. */
#pragma once

#include "collect/images.h"
#include "process/memory.h"

/* All that a walk may know of its process. Nothing in it changes during the walk. */
struct stack_view {
	const struct stack_event *event;
	struct space *space;
	struct jit_files *jit;		   /* NULL unless it has a jitdump */
	struct attached_runtime *attached; /* NULL unless it has a runtime that workers read */
	uint64_t initial_stack_pointer;
	uint64_t lent_frame;
	uint64_t identity;
	uint32_t pid;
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
/* On the collector's thread: make a view outlast changes to its image, and undo that. */
void stack_view_hold(const struct stack_view *view);
void stack_view_release(const struct stack_view *view);
/* A walker that may wait leaves the runtime's notes in the result, for the caller to free. */
struct unwind_result walker_walk(struct walker *walker, const struct stack_view *view);
