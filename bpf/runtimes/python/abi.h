/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a CPython process, and what they send back. */
#pragma once

#include "abi/runtime.h"

enum {
	PYTHON_FRAME_LIMIT = 2048,
	PYTHON_STRING_LIMIT_BYTES = 2 << 10,
	PYTHON_LINES_LIMIT_BYTES = 48 << 10,
};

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

/* The facts of its `struct runtime_process`. */
struct python_process {
	uint64_t runtime_address; /* of _PyRuntime */
	struct python_layout layout;
	uint32_t padding;
};

enum python_cut {
	PYTHON_WHOLE,
	PYTHON_TORN,
	PYTHON_TOO_DEEP,
};

/*
 * The data of a BLOCK_RUNTIME; these come innermost first. One call of the evaluation loop
 * runs several frames. The block of the outermost has an address inside that call's native frame.
 */
struct python_frame {
	uint64_t code_id; /* 0 if there is no function to show */
	uint32_t offset;  /* of the instruction, in bytes */
	uint32_t cut;	  /* why there are no more frames, though the stack goes on */
};

enum python_code_part {
	PYTHON_PART_NAME,
	PYTHON_PART_FILE,
	PYTHON_PART_LINES,
	PYTHON_PART_COUNT,
};

/* Sent before the first frame that has its id. Each part is a whole object, or empty. */
struct python_code_event {
	struct event header;
	uint64_t code_id;
	int32_t first_line;
	uint32_t part_bytes[PYTHON_PART_COUNT];
	uint8_t parts[];
};

enum {
	PYTHON_SENT_CODE_SLOTS = 8 << 10
};

/* The high halves of the ids sent lately. User space clears it when it forgets them. */
struct python_sent_codes {
	uint32_t marks[PYTHON_SENT_CODE_SLOTS];
};
