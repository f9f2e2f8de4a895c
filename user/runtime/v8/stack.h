/* Turning the frames of V8's code in a native stack into JavaScript frames. For a worker. */
#pragma once

#include "runtime/v8/functions.h"

enum v8_tier {
	V8_UNKNOWN_TIER,
	V8_INTERPRETER,
	V8_BASELINE,
	V8_MAGLEV,
	V8_TURBOFAN,
	/* These have no script, and a function only if they are called as one. */
	V8_BUILTIN,
	V8_REGEXP,
	V8_WASM,
	V8_NATIVE, /* the frame stays as it is */
};

struct v8_shown {
	const struct v8_function *function; /* NULL if it could not be read */
	uint32_t native_index;
	uint32_t line;
	uint16_t tier, inline_depth;
};

struct v8_shown_vec VEC_OF(struct v8_shown);

/* Whether the code is generated or a builtin. `region` may be NULL. */
bool v8_is_own_code(const struct v8_file *file, const struct code_region *region,
		    uint64_t runtime_address);
/* Innermost first. The functions belong to `functions`. */
struct v8_shown_vec v8_read_stack(const struct v8_file *file, struct v8_functions *functions,
				  const struct runtime_reading *reading,
				  struct unwind_result native);
