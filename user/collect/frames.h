/* From the frames that a walk found to a stack of the open chunk. */
#pragma once

#include "collect/images.h"

/* `native` is the walk of the event's user stack, in `image`; both are NULL if there is none. */
uint32_t frames_add(struct collector *collector, struct image *image,
		    const struct stack_event *event, const struct unwind_result *native);
