/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a CPython process, and what they send back. */
#pragma once

#include "runtimes/interpreter/abi.h"

/* What is the same in every supported version. Offsets are in bytes. */
enum {
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_LENGTH = 16,
	PYTHON_TYPE_SIZES = 32, /* tp_basicsize, then tp_itemsize */
	PYTHON_BYTES_DATA = 32,
	PYTHON_STRING_STATE = 32,
	PYTHON_THREAD_NEXT = 8,
	PYTHON_THREAD_BYTES = 160, /* here and below, enough for the fields that are read */
	PYTHON_FRAME_INSTRUCTION = 56,
	PYTHON_FRAME_IS_ENTRY = 68, /* 3.11 only */
	PYTHON_FRAME_BYTES = 72,
	PYTHON_C_FRAME_BYTES = 24,
	PYTHON_CODE_FILE = 112,
	PYTHON_CODE_NAME = 128,
	PYTHON_CODE_LINES = 136,
	PYTHON_CODE_BYTES = 188,
	PYTHON_CODE_UNIT_BYTES = 2,
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_C_STACK = 3,
	/* The bits of a string's state. */
	PYTHON_STRING_WIDTH_SHIFT = 2,
	PYTHON_STRING_IS_COMPACT = 1 << 5,
	PYTHON_STRING_IS_ASCII = 1 << 6,
};

/* What differs between versions: byte offsets into the structure that each name begins with. */
struct python_layout {
	uint16_t runtime_interpreters;
	uint16_t interpreter_next, interpreter_threads;
	uint8_t thread_id;
	uint8_t thread_top;	  /* its innermost C frame if `has_c_frames`, else its frame */
	uint8_t has_c_frames;	  /* these lie on the stack, one in each run of the loop */
	uint8_t c_frame_frame;	  /* the innermost frame of that run */
	uint8_t c_frame_previous; /* 0 where entry frames on the stack mark the runs instead */
	uint8_t frame_code, frame_previous, frame_owner;
	uint8_t code_first_line, code_first_traceable, code_instructions;
	uint8_t code_version; /* 0 if there is none */
	uint8_t ascii_data, unicode_data;
};

struct python_facts {
	uint64_t runtime; /* the relative address of _PyRuntime */
	struct python_layout layout;
	uint32_t padding;
};

_Static_assert(sizeof(struct python_facts) <= INTERPRETER_FACT_WORDS * sizeof(uint64_t), "no room");

/* Each is a whole object. The first fact is the first line, and a position is an offset in bytes.
 */
enum python_code_part {
	PYTHON_PART_NAME,
	PYTHON_PART_FILE,
	PYTHON_PART_LINES,
	PYTHON_PART_COUNT,
};
