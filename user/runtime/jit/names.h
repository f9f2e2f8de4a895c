/* The frames that an address in generated code stands for, at a given time. */
#pragma once

#include "runtime/jit/history.h"

struct jit_answer {
	uint32_t frames[INLINED_FUNCTION_LIMIT]; /* rows of the profile's, outermost first */
	size_t frame_count;	   /* 0 if the code is unknown, or might be one of several */
	int64_t from_ns, until_ns; /* the times for which this is the answer */
	bool is_stand_in;	   /* see `struct script_code` */
};

/* The address must be one of the history's. `runtime` is the process's, or NULL. */
struct jit_answer jit_name(struct jit_history *history, const struct runtime *runtime,
			   struct profile *profile, uint64_t runtime_address, int64_t time_ns);
