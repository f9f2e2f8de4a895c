/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF programs are told about a PHP process, and what they send back. */
#pragma once

#include "runtimes/interpreter/abi.h"

/* What is the same in every supported version. Offsets are in bytes. */
enum {
	PHP_FRAME_INSTRUCTION = 0,
	PHP_FRAME_FUNCTION = 24,
	PHP_FRAME_THIS = 32,
	PHP_FRAME_CALL_INFO = 40,
	PHP_FRAME_PREVIOUS = 48,
	PHP_FRAME_BYTES = 56, /* enough for the fields that are read */
	PHP_FUNCTION_TYPE = 0,
	PHP_FUNCTION_FLAGS = 4,
	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_CLASS = 16,
	PHP_CLASS_NAME = 8,
	PHP_INSTRUCTION_LINE = 24,
	PHP_INSTRUCTION_BYTES = 32,
	PHP_STRING_TYPE = 4,
	PHP_STRING_HASH = 8,
	PHP_STRING_LENGTH = 16,
	PHP_STRING_TEXT = 24,

	PHP_TYPE_MASK = 0xf,
	PHP_TYPE_STRING = 6,
	PHP_INTERNAL_FUNCTION = 1,
	PHP_USER_FUNCTION = 2,
	PHP_EVAL_CODE = 4,
	PHP_CALL_TOP = 1 << 17,
	PHP_IS_TRAMPOLINE = 1 << 18,
};

/* What differs between versions: byte offsets into the structure that each name begins with. */
struct php_layout {
	uint32_t is_closure; /* a function's flag */
	uint16_t executor_frame, sapi_request_time;
	uint8_t function_handler; /* of an internal function */
	uint8_t function_instruction_count, function_instructions, function_file, function_line;
	uint8_t generator_frame, generator_parent, generator_placeholder;
};

struct php_facts {
	uint64_t executor_globals, sapi_globals; /* relative addresses */
	struct php_layout layout;
};

_Static_assert(sizeof(struct php_facts) <= INTERPRETER_FACT_WORDS * sizeof(uint64_t), "no room");

/* A position is a line; in an internal function it is this, which counts as none. */
#define PHP_NO_SCRIPT UINT32_MAX

/* Each is a string with its head, perhaps cut short or with more after it. The facts are the first
 * line, and a bit for each of the first two parts that the function has. */
enum php_part {
	PHP_PART_NAME,
	PHP_PART_CLASS,
	PHP_PART_FILE,
	PHP_PART_COUNT,
};
