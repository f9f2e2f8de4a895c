/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a Ruby process, and what they send back. */
#pragma once

#include "runtimes/interpreter/abi.h"

/* What is the same in every supported version. Offsets are in bytes. */
enum {
	RB_CONTEXT_STACK = 0,
	RB_CONTEXT_STACK_WORDS = 8,
	RB_CONTEXT_FRAME = 16,
	RB_CONTEXT_THREAD = 48,
	RB_MACHINE_STACK_START = 0,
	RB_MACHINE_STACK_SIZE = 16,
	RB_THREAD_VM = 32,
	RB_FRAME_PC = 0,
	RB_FRAME_ISEQ = 16,
	RB_FRAME_ENVIRONMENT = 32,
	/* From two words below a frame's environment pointer. */
	RB_ENVIRONMENT_ENTRY = 0,
	RB_ENVIRONMENT_OUTER = 8,
	RB_ENVIRONMENT_FLAGS = 16,
	RB_OBJECT_FLAGS = 0,
	RB_OBJECT_CLASS = 8,
	RB_OBJECT_BYTES = 40, /* the smallest */
	RB_ISEQ_BODY = 16,
	RB_BODY_SIZE = 4,
	RB_BODY_CODE = 8,
	RB_BODY_PATH = 64,
	RB_BODY_LABEL = 80,
	RB_BODY_LINE = 88,
	RB_LINES_ENTRIES = 0,
	RB_LINES_COUNT = 16,
	RB_LINES_INDEX = 24,
	RB_LINE_ENTRY_BYTES = 12,
	RB_SPECIAL_VARIABLES_ENTRY = 8,
	RB_ENTRY_CLASS = 8,
	RB_ENTRY_DEFINITION = 16,
	RB_DEFINITION_ISEQ = 8,
	RB_DEFINITION_NAME = 32,
	RB_STRING_LENGTH = 16,
	RB_STRING_TEXT = 24,
	RB_ARRAY_EMBEDDED = 16,
	RB_ARRAY_POINTER = 32,
	RB_SYMBOLS_NAMES = 16,
	/* 3.1 only. */
	RB_CLASS_EXTENSION = 24,
	RB_EXTENSION_VARIABLES = 8,
	RB_TABLE_ENTRIES = 48,
	RB_TABLE_ENTRY_KEY = 8,
	RB_TABLE_ENTRY_VALUE = 16,
	/* 3.2 only. */
	RB_CLASS_VARIABLES = 32,
	RB_SHAPE_NAME = 8,
	RB_SHAPE_VARIABLE_COUNT = 16,
	RB_SHAPE_PARENT = 28,
	RB_SHAPE_BYTES = 32,
};

enum {
	RB_TYPE_MASK = 0x1f,
	RB_TYPE_CLASS = 2,
	RB_TYPE_MODULE = 3,
	RB_TYPE_STRING = 5,
	RB_TYPE_ARRAY = 7,
	RB_TYPE_INCLUDED_MODULE = 0x1c,
	/* The VM's own objects have one type, and a kind in higher bits. */
	RB_KIND_MASK = 0xf01f,
	RB_KIND_SPECIAL_VARIABLES = 0x201a,
	RB_KIND_METHOD_ENTRY = 0x601a,
	RB_KIND_ISEQ = 0x701a,
	RB_STRING_IS_APART = 1 << 13,
	RB_STRING_LENGTH_SHIFT = 14, /* 3.1 has a short string's length in its flags */
	RB_STRING_LENGTH_MASK = 31,
	RB_ARRAY_IS_EMBEDDED = 1 << 13,

	RB_MAGIC_MASK = 0x7fff0001,
	RB_MAGIC_METHOD = 0x11110001,
	RB_MAGIC_TOP = 0x44440001,
	RB_MAGIC_C_METHOD = 0x55550001,
	RB_MAGIC_DUMMY = 0x79990001,
	RB_FRAME_IS_LOCAL = 1 << 1,
	RB_FRAME_FINISHES = 1 << 5,
	RB_FRAME_IS_C = 1 << 7,

	RB_ID_SCOPE_BITS = 4,
	RB_IDS_IN_BLOCK = 512,
	/* The index from positions to line entries: a head, then a block for each 512 positions. */
	RB_INDEX_HEAD_POSITIONS = 54,
	RB_INDEX_HEAD_BYTES = 48,
	RB_INDEX_POSITIONS_IN_WORD = 9,
	RB_INDEX_BLOCK_POSITIONS = 512,
	RB_INDEX_BLOCK_BYTES = 80,
};

/* What differs between versions: byte offsets into the structure that each name begins with. */
struct ruby_layout {
	uint8_t context_machine;
	uint8_t frame_bytes;
	uint8_t body_lines;
	uint8_t has_small_objects; /* 3.1: all have one size, and a body's line is an Integer */
	/* Both 0 where a class has these as its first instance variable. */
	uint8_t class_path, class_attached;
	uint16_t is_singleton; /* a class's flag */
	uint16_t vm_shapes;    /* 0 unless shapes give the names of such variables */
	uint16_t last_operator_id, next_id;
};

struct ruby_facts {
	uint64_t symbols; /* the relative address of ruby_global_symbols; 0 if it was not found */
	uint32_t vm_heap, heap_collections; /* offsets that lead to GC.count; 0 if not found */
	struct ruby_layout layout;
};

_Static_assert(sizeof(struct ruby_facts) <= INTERPRETER_FACT_WORDS * sizeof(uint64_t), "no room");

/*
 * The first fact is the first line, and the second whether the class is the singleton of the one
 * named. A position is the count of words before the frame's pc; 0 stands for none.
 */
enum ruby_part {
	RUBY_PART_LABEL,
	RUBY_PART_FILE,
	RUBY_PART_LINE_COUNT,
	RUBY_PART_LINE_ENTRIES,
	RUBY_PART_LINE_INDEX,
	RUBY_PART_CLASS,
	RUBY_PART_CLASS_KEY, /* the name of the variable that the class's name came from, if any */
	RUBY_PART_COUNT,
};
