/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a CPython process, and what they send back. */
#pragma once

#include "runtimes/interpreter/abi.h"

/* What is the same in every supported version. Offsets are in bytes. */
enum {
	PYTHON_C_FRAME_BYTES = 24,
	PYTHON_FRAME_IS_ENTRY = 68, /* 3.11 only */
	PYTHON_CODE_UNIT_BYTES = 2,
	PYTHON_COPIES_ENTRIES = 8, /* in the array of a code object's copies */
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_LOOP = 3, /* it and any above are no function's */
	PYTHON_REFERENCE_TAGS = 3,
	/* The bits of a string's state, after `string_state_shift`. */
	PYTHON_STRING_WIDTH = 7,
	PYTHON_STRING_IS_COMPACT = 1 << 3,
	PYTHON_STRING_IS_ASCII = 1 << 4,
};

/* How a version shows which frames one call of the evaluation loop is running. */
enum python_runs {
	PYTHON_RUNS_SINGLE,  /* there is one frame to a call, and it is an object on the heap */
	PYTHON_RUNS_FLAGGED, /* the outermost has a flag, and each call a C frame on the stack */
	PYTHON_RUNS_ENTERED, /* each call has an entry frame on the stack */
};

/*
 * What differs between builds: byte offsets into the structure that each name begins with. An
 * offset of 0 says that there is no such field, unless the field is in every version.
 */
struct python_layout {
	uint16_t runtime_interpreters;
	uint16_t interpreter_next, interpreter_threads;
	uint8_t minor, runs;
	uint8_t thread_next, thread_id;
	uint8_t thread_top;   /* its innermost C frame if `has_c_frames`, else its frame */
	uint8_t has_c_frames; /* these lie on the stack, one in each run of the loop */
	uint8_t c_frame_frame, c_frame_previous;
	uint8_t has_base_frame; /* the outermost frame is no call's */
	uint8_t frame_code, frame_previous, frame_owner;
	uint8_t frame_instruction; /* a pointer; with single runs, a number */
	uint8_t frame_copy;	   /* which of the copies of its code's instructions it runs */
	uint8_t frame_bytes;
	uint8_t code_file, code_name, code_lines, code_first_line;
	uint8_t code_first_traceable, code_version, code_copies;
	uint8_t code_bytes; /* its instructions follow, if it has any */
	uint8_t object_type, object_length;
	uint8_t type_sizes; /* tp_basicsize, then tp_itemsize */
	uint8_t bytes_data;
	uint8_t string_state, string_state_shift, ascii_data, unicode_data;
};

struct python_facts {
	uint64_t runtime; /* the relative address of _PyRuntime */
	struct python_layout layout;
};

_Static_assert(sizeof(struct python_facts) <= INTERPRETER_FACT_WORDS * sizeof(uint64_t), "no room");

/* Each is a whole object. The first fact is the first line, and a position is an offset in bytes,
 * or with single runs the frame's own number.
 */
enum python_code_part {
	PYTHON_PART_NAME,
	PYTHON_PART_FILE,
	PYTHON_PART_LINES,
	PYTHON_PART_COUNT,
};
