/*
 * The interpreted functions that the kernel has described, and their frames in the open profile.
 *
 * Memory is bounded by keeping two generations. When the newer is full, the older goes, and the
 * kernel is asked to describe anew whatever it sees from then on.
 */
#pragma once

#include "runtime/interpreter/interpreter.h"

enum {
	RECENT_FRAMES = 256
};

struct interpreted_process {
	struct interpreter_file file;
	uint64_t bias;
	uint32_t pid;
};

struct recent_frame {
	uint64_t function_id;
	uint32_t pid, position, row;
};

struct function_cache {
	struct table newer, older;
	size_t newer_bytes;
	struct table frames; /* rows of the open profile */
	/* Most of a stack is as it was last time, and this is several times quicker. */
	struct recent_frame recent[RECENT_FRAMES];
};

void function_cache_init(struct function_cache *functions);
void function_cache_deinit(struct function_cache *functions);

/* Returns true if a new generation has begun. */
bool function_cache_add(struct function_cache *functions, const struct interpreted_process *process,
			const struct function_event *event, size_t size_bytes);
/* A row of the profile's frames, or NO_INDEX if the function is not known. */
uint32_t function_cache_frame(struct function_cache *functions, struct profile *profile,
			      const struct interpreted_process *process,
			      const struct interpreted_frame *frame);
/* To be called whenever the profile is another. */
void function_cache_forget_frames(struct function_cache *functions);
