/* From the bytes of a stack event to a stack of the open chunk. */
#pragma once

#include "collect/state.h"

/* `process` is the one whose stack it is, or NULL if we do not follow it. None if there is no
 * frame. */
uint32_t stacks_add(struct collector *collector, const struct process *process,
		    const struct stack_event *event);
