/*
 * From the bytes of a stack event to a stack of the open chunk. One whose rules are cached is
 * unwound in place. Any other is copied into a bounded queue for the workers, and the caller gets a
 * promise of it: see model/chunk.h.
 */
#pragma once

#include "collect/state.h"

/* `process` is the one whose stack it is, or NULL if it is not followed. None if it has no frame.
 */
uint32_t stacks_add(struct collector *collector, const struct process *process,
		    const struct stack_event *event);
