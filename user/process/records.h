/* The events that user space adds to the kernel's, and how any event is handed on. */
#pragma once

#include "abi/event.h"
#include "process/mapping.h"

struct mapping_event {
	struct event header;
	struct mapping mapping;
};

/*
 * Losses from the header's time until `end_ns`. The header's tid is one victim's, or 0. A loss of
 * mappings is handed on at the earliest moment at which it can have begun, so before any later
 * stack; the mappings that follow it up to `end_ns` may be only some of those that were made.
 */
struct loss_event {
	struct event header;
	uint64_t end_ns;
	uint64_t samples, sample_ns;
	uint64_t events;
	bool may_lack_mappings;
};

/* The event is borrowed for the call. */
typedef void event_handler(void *context, const struct event *event, size_t size_bytes);

struct record {
	const struct event *event;
	size_t size_bytes;
};

/* The same for many, in order of cause and effect, so that several threads can share the work. */
typedef void batch_handler(void *context, const struct record *records, size_t count);

/* The event, if it brings a user stack of the thread that its header names; else NULL. */
static inline const struct stack_event *own_user_stack(const struct event *event)
{
	bool is_stack = event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_BEGIN ||
			event->kind == EVENT_WAIT_SAMPLE || event->kind == EVENT_PROBE ||
			event->kind == EVENT_COUNT || event->kind == EVENT_ALLOCATION;
	const struct stack_event *stack = (const struct stack_event *)event;

	return is_stack && (stack->flags & CAPTURE_HAS_USER) ? stack : NULL;
}

/* Steps through the blocks of a stack event: pass NULL for the first. NULL after the last. */
static inline const struct block *next_stack_block(const struct stack_event *event,
						   const struct block *previous)
{
	const char *first = (const char *)(event + 1);
	const char *next = previous ? (const char *)(previous + 1) + previous->size_bytes : first;

	return next < first + event->block_bytes ? (const struct block *)next : NULL;
}
