/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a CPython process, and what they send back. */
#pragma once

#include "abi/event.h"

enum {
	PYTHON_PROCESS_LIMIT = 4096,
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

/* What differs between versions: offsets, in bytes, into the structure that each name begins with.
 */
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

struct python_process {
	uint64_t runtime_address; /* of _PyRuntime; 0 in a process that is no Python */
	struct python_layout layout;
	uint32_t padding;
};

/* What user space has to tell the kernel. */
enum python_news {
	PYTHON_FOUND,
	PYTHON_GONE,
	PYTHON_CODE_FORGOTTEN, /* of all processes */
};

enum python_cut {
	PYTHON_WHOLE,
	PYTHON_TORN,
	PYTHON_TOO_DEEP,
};

/*
 * The data of a BLOCK_PYTHON_FRAME; these come innermost first. One call of the evaluation loop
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

/* The rest is the working state of a capture. It is not on the BPF stack, as loops need it. */

enum {
	PYTHON_PAGE_BYTES = 4096,
	PYTHON_PAGE_SLOTS = 256,
	PYTHON_PART_SLOTS = 4,		 /* a power of two */
	PYTHON_OBJECT_LIMIT_BYTES = 256, /* the most of one object that is looked at */
	PYTHON_COPIES_BYTES = 32 << 10,
	PYTHON_COPIES_ROOM_BYTES = PYTHON_COPIES_BYTES + 2 * PYTHON_OBJECT_LIMIT_BYTES,
};

/* The copy of a page, or of a part of it. */
struct python_page {
	uint64_t from_address;
	uint32_t round; /* the copy is good only in this one */
	uint16_t copy_at;
	uint16_t size_bytes;
	uint64_t is_crowded; /* more than one object has been wanted from it */
};

struct python_memory {
	uint64_t wanted_address;
	uint32_t wanted_bytes;
	/* What the caller of a step must read before the next; nothing if the size is 0. */
	uint32_t read_bytes, read_to; /* an offset from the copies */
	uint32_t got_bytes;
	uint64_t read_address;
	uint32_t found_at, found_bytes; /* the wanted object, among the copies */
	uint32_t round, copies_used;
	struct python_page pages[PYTHON_PAGE_SLOTS];
};

/* What is kept of the code object that was read last. */
struct python_code {
	uint64_t runtime_address, id, type;
	uint64_t parts[PYTHON_PART_SLOTS];
	int64_t unit_count;
	int32_t first_line, first_traceable;
	uint64_t file_address, file_hash; /* neighbouring frames often share it */
	uint32_t part, described_bytes;
};

struct python_walk {
	struct python_layout layout;
	uint32_t pid;
	uint32_t stage;
	uint32_t frame_count, searches_left;
	uint64_t salt; /* keeps the code ids of processes apart */
	uint64_t thread_pointer;
	/* Runtime addresses: of what is to be read next, and of what was. */
	uint64_t interpreter_link, interpreter, thread, outer_c_frame, frame;
	uint64_t own_thread, c_frame;
	/* The frame at hand. */
	uint64_t mark;
	int64_t offset;
	uint32_t owner, is_entry;
	struct python_frame shown;
	struct python_code code;
	struct python_memory memory;
};
