/*
 * The Python functions that the kernel has described, and their frames in the open profile.
 *
 * Memory is bounded by keeping two generations. When the newer is full, the older goes, and the
 * kernel is asked to describe anew whatever it sees from then on.
 */
#pragma once

#include "profile/profile.h"
#include "runtimes/python/abi.h"

enum {
	PYTHON_RECENT_FRAMES = 256
};

struct python_recent_frame {
	uint64_t code_id;
	uint32_t pid, offset, row;
};

struct python_functions {
	struct table newer, older;
	size_t newer_bytes;
	struct table frames; /* rows of the open profile */
	/* Most of a stack is as it was last time, and this is several times quicker. */
	struct python_recent_frame recent[PYTHON_RECENT_FRAMES];
};

void python_functions_init(struct python_functions *functions);
void python_functions_deinit(struct python_functions *functions);

/* Returns true if a new generation has begun. */
bool python_functions_add(struct python_functions *functions, const struct python_layout *layout,
			  const struct python_code_event *event, size_t size_bytes);
/* A row of the profile's frames, or NO_INDEX if the function is not known. */
uint32_t python_functions_frame(struct python_functions *functions, struct profile *profile,
				uint32_t pid, const struct python_frame *frame);
/* To be called whenever the profile is another. */
void python_functions_forget_frames(struct python_functions *functions);
