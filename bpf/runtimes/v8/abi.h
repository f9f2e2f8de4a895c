/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What the BPF programs are told about a V8 process, and what they send back. A JavaScript frame:
 *
 *	fp + 8		return address
 *	fp		the caller's fp
 *	fp - 8		the context; other frames have a small integer here, for their type
 *	fp - 16		the closure, which leads to its function, and that to its script
 *	fp - 32		the bytecode, unless the frame is optimized
 *	fp - 40		the offset in that, if the frame is interpreted
 */
#pragma once

#include "abi/runtime.h"

/* What is the same in every supported version. Offsets are in bytes. */
enum {
	V8_FRAME_CONTEXT = -8,
	V8_FRAME_CLOSURE = -16,
	V8_FRAME_BYTECODE = -32,
	V8_FRAME_BYTECODE_OFFSET = -40,
	V8_OBJECT_TAG = 1, /* added to an object's address */
	V8_MAP_TYPE = 12,  /* each object begins with its map */
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_ID = 64,
	V8_FUNCTION_BYTES = 64, /* enough for the fields that are read */
	V8_STRING_LENGTH = 12,
	V8_STRING_FIRST = 16, /* its characters, or the string that it is made from */
	V8_STRING_SECOND = 24,
	V8_SCOPE_FLAGS = 8,
	V8_SCOPE_VARIABLE_COUNT = 24,
	V8_SCOPE_START = 32, /* if the variables come later than this */
};

/* The bits of a string's type. */
enum {
	V8_FLAT,
	V8_JOINED,
	V8_EXTERNAL,
	V8_SLICED,
	V8_FORWARDED = 5,
	V8_FORM_MASK = 7,
	V8_IS_ONE_BYTE = 8,
	V8_LACKS_DATA_POINTER = 16,
	V8_FIRST_OTHER_TYPE = 128,
};

/* The facts of its `struct runtime_process`: offsets that differ between versions. */
struct v8_process {
	uint32_t closure_function;
	uint32_t function_name, function_script, function_number;
	uint32_t scope_variables;
	uint32_t scope_type;
};

/*
 * The data of a BLOCK_RUNTIME, whose address is that of a frame; these come in ascending order.
 * Before them, at address 0, come the functions that the thread may be just entering or leaving.
 */
struct v8_frame {
	uint64_t function; /* V8's SharedFunctionInfo */
	uint64_t id;
};

enum {
	V8_SKETCH_TEXT_BYTES = 256
};

struct v8_sketch_text {
	uint32_t length; /* in characters; 0 if it has none, or too many */
	uint32_t is_one_byte;
	uint8_t bytes[V8_SKETCH_TEXT_BYTES];
};

/* What a BLOCK_RUNTIME holds instead for a function's first sample; see sketch.h. */
struct v8_sketch {
	struct v8_frame frame;
	uint64_t script_id;
	uint64_t start; /* a small integer: where in its script the function begins */
	struct v8_sketch_text name, file;
};

/* Offsets in a compiled function's scope; 0 for a field that it lacks. */
struct v8_scope_fields {
	uint64_t name, inferred_name, start;
};

static inline struct v8_scope_fields v8_scope_fields(const struct v8_process *layout,
						     uint64_t flags_word, uint64_t count_word)
{
	enum {
		LISTED_NAME_LIMIT = 75,
		CLASS_VARIABLE_BIT = 10,
		NAME_BITS = 12, /* two */
		INFERRED_NAME_BIT = 14,
	};
	/* They are a small integer in older versions. */
	uint64_t flags = flags_word | flags_word >> 32, count = count_word >> 32;
	uint64_t has_name = (flags >> NAME_BITS | flags >> (NAME_BITS + 1)) & 1;
	uint64_t has_inferred_name = flags >> INFERRED_NAME_BIT & 1;
	uint64_t name = layout->scope_variables + 8 * (count + (flags >> CLASS_VARIABLE_BIT & 1) +
						       (count < LISTED_NAME_LIMIT ? count : 1));
	uint64_t inferred_name = name + 16 * has_name;

	return (struct v8_scope_fields){ has_name * name, has_inferred_name * inferred_name,
					 layout->scope_variables > V8_SCOPE_START
						 ? V8_SCOPE_START
						 : inferred_name + 8 * has_inferred_name };
}

static inline int v8_is_object(uint64_t word)
{
	return (word & 0xff00000000000007ULL) == V8_OBJECT_TAG && word >> 16;
}

static inline uint64_t v8_hash(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/*
 * Addresses change and are reused, but a heap never gives one id to two scripts. The thread and the
 * length of the source tell heaps apart. Under a debugger, older versions put another object in the
 * script's place, which has a pointer for an id.
 */
static inline uint64_t v8_script_id(uint32_t tid, uint64_t script, uint64_t id_word,
				    uint32_t source_length)
{
	return v8_hash(v8_hash(v8_hash(0, tid), id_word),
		       v8_is_object(id_word) ? script : source_length);
}

/* Functions are numbered within their script. A builtin has neither, but its name never changes. */
static inline uint64_t v8_function_id(uint64_t script_id, int32_t number, uint64_t name)
{
	return v8_hash(script_id, number < 0 ? name : (uint64_t)number);
}
