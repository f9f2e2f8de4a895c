/*
 * Reading objects in V8's heap, which is untrusted and changes meanwhile. An object is given as V8
 * points to it, with its tag. Whatever cannot be read is zeros, which is no object.
 */
#pragma once

#include "runtime/v8/layout.h"

enum {
	V8_NO_TYPE = UINT16_MAX,
	V8_READ_LIMIT_BYTES = 256 << 20, /* for one stack */
	V8_COPY_BYTES = 96,
	V8_COPY_COUNT = 32,
};

struct v8_heap {
	const struct v8_layout *layout;
	uint32_t tid; /* of the thread whose heap it is */
	struct process_memory *memory;
	size_t read_bytes;
	/* Of objects that were absent or being moved. What is read meanwhile must not be kept. */
	size_t failure_count;
	/* The beginnings of the objects that were read last, as a system call costs more than they.
	 */
	uint64_t copied[V8_COPY_COUNT];
	uint8_t copies[V8_COPY_COUNT][V8_COPY_BYTES];
};

/* What is read from now on is read from the process. Any check that nothing moved needs this. */
static inline void v8_look_again(struct v8_heap *heap)
{
	memset(heap->copied, 0, sizeof(heap->copied));
}

/* The value of a small integer. */
static inline int32_t v8_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

bool v8_read(struct v8_heap *heap, uint64_t object, int64_t offset, void *out, size_t size_bytes);
uint64_t v8_field(struct v8_heap *heap, uint64_t object, uint64_t offset);
uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index);
uint32_t v8_type(struct v8_heap *heap, uint64_t object);
/* The contents of an array of bytes, which begin at `start`; empty if they cannot be read. */
struct byte_vec v8_bytes(struct v8_heap *heap, uint64_t array, uint32_t start);

/* In UTF-16 code units. */
uint32_t v8_string_length(struct v8_heap *heap, uint64_t string);
bool v8_string_part(struct v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		    uint16_t *out);
/* The string's beginning, in UTF-8, for the caller to free. NULL if it is empty, or no string. */
char *v8_string(struct v8_heap *heap, uint64_t string);
char *v8_sketched_string(const struct v8_sketch_text *text);
