/*
 * What has been read of one process's functions, by their ids; see runtimes/v8/abi.h. A function
 * is read only if the object at its address still has that id, so no name can be a successor's.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/v8/positions.h"

struct v8_script {
	char *file; /* NULL if it has no name */
	int32_t line_offset;
	struct u32_vec line_starts; /* empty if its text cannot be read */
};

struct v8_function {
	uint64_t id;
	char *name;
	const struct v8_script *script; /* NULL for a builtin */
	uint32_t first_line;
	uint32_t bytecode_size_bytes;
	struct v8_positions positions; /* in its bytecode */
	struct v8_code *codes;	       /* a list; see code.h */
};

/* It only grows, and is replaced as a whole. Names may be read by any holder of a reference. */
struct v8_functions {
	atomic_uint references;
	size_t size_bytes;
	struct table functions, scripts;
};

struct v8_functions *v8_functions_create(void);
void v8_functions_unref(struct v8_functions *functions); /* accepts NULL */

/* The object with the id that it has now; zeros if it is no function. */
struct v8_frame v8_identify(struct v8_heap *heap, uint64_t function);
/* NULL if it is not known, and has gone from its address. */
struct v8_function *v8_functions_find(struct v8_functions *functions, struct v8_heap *heap,
				      struct v8_frame frame);
/* Reads the function now or, if it has gone, makes do with the sketch. */
void v8_functions_take_sketch(struct v8_functions *functions, struct v8_heap *heap,
			      const struct v8_sketch *sketch);
/* What the function is run from now: its bytecode, or the baseline code made of that. */
uint64_t v8_function_data(struct v8_heap *heap, uint64_t function);
uint64_t v8_function_bytecode(struct v8_heap *heap, uint64_t function);
/* 0 if unknown. */
uint32_t v8_function_line(const struct v8_function *function, struct v8_place place);
