/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Telling Python's code objects apart, and describing each the first time that it is seen. */
#pragma once

#include "runtimes/python/state.h"

enum {
	/* Enough for a string's state in any build. Its text begins after the least. */
	STRING_HEAD_BYTES = 56,
	STRING_LEAST_HEAD_BYTES = 40,
};

static __always_inline uint64_t string_bytes(const struct walk *walk, const uint8_t *string)
{
	const struct python_layout *layout = layout_of(walk);
	uint64_t state =
		FIELD(uint16_t, string, layout->string_state) >> layout->string_state_shift;
	uint64_t length = FIELD(uint64_t, string, layout->object_length);

	return (state & PYTHON_STRING_IS_ASCII ? layout->ascii_data : layout->unicode_data) +
	       length * (state & PYTHON_STRING_WIDTH);
}

/* Where code has no serial number, only the text of its names tells it from its predecessor. */
static __always_inline enum walk_task take_code(struct walk *walk, const uint8_t *object)
{
	struct python_code *code = &own(walk)->code;
	uint64_t id = mix(walk->salt, code->runtime_address);

	code->type = FIELD(uint64_t, object, layout_of(walk)->object_type);
	code->first_traceable = FIELD(int32_t, object, layout_of(walk)->code_first_traceable);
	code->copies = FIELD(uint64_t, object, layout_of(walk)->code_copies);
	code->first_line = FIELD(int32_t, object, layout_of(walk)->code_first_line);
	code->unit_count = FIELD(int64_t, object, layout_of(walk)->object_length);
	id = mix(id, code->unit_count << 32 | (uint32_t)code->first_line);
	id = mix(id, code->parts[PYTHON_PART_LINES] =
			     FIELD(uint64_t, object, layout_of(walk)->code_lines));
	uint64_t name = code->parts[PYTHON_PART_NAME] =
		FIELD(uint64_t, object, layout_of(walk)->code_name);
	uint64_t file = code->parts[PYTHON_PART_FILE] =
		FIELD(uint64_t, object, layout_of(walk)->code_file);
	uint64_t version = FIELD(uint32_t, object, layout_of(walk)->code_version);

	code->id = mix(id, name);
	if (layout_of(walk)->code_version && version) {
		code->id = mix(code->id, file ^ version << 32);
		return WALK_DESCRIBE;
	}
	if (file != code->file_address)
		return want(walk, PYTHON_AT_FILE, file, STRING_HEAD_BYTES);
	return want(walk, PYTHON_AT_NAME, name, STRING_HEAD_BYTES);
}

/* Hashes the size of a file's or a function's name, and the beginning of its text. */
static __always_inline enum walk_task take_string(struct walk *walk, const uint8_t *string)
{
	struct python_code *code = &own(walk)->code;
	uint64_t hash = string_bytes(walk, string);
	uint64_t size = at_most((uint32_t)hash + 7ULL, WALK_OBJECT_LIMIT_BYTES) & ~7ULL;

	if (size > walk->memory.found_bytes)
		return want(walk, walk->stage, walk->memory.wanted_address, size);
	hash = mix_words(hash, string, STRING_LEAST_HEAD_BYTES, size);
	if (walk->stage == PYTHON_AT_NAME) {
		code->id = mix(mix(code->id, code->file_hash), hash);
		return WALK_DESCRIBE;
	}
	code->file_address = code->parts[PYTHON_PART_FILE];
	code->file_hash = hash;
	return want(walk, PYTHON_AT_NAME, code->parts[PYTHON_PART_NAME], STRING_HEAD_BYTES);
}

static __always_inline enum walk_task describe_if_new(struct walk *walk)
{
	if (is_described(own(walk)->code.id))
		return WALK_SHOW;
	return want(walk, PYTHON_AT_CODE_TYPE, own(walk)->code.type + layout_of(walk)->type_sizes,
		    2 * sizeof(uint64_t));
}

/* A build with other layouts, or a stray pointer, leads to a type of other sizes. */
static __always_inline enum walk_task take_code_type(struct walk *walk, const uint8_t *sizes)
{
	if (FIELD(uint64_t, sizes, 0) != layout_of(walk)->code_bytes ||
	    FIELD(uint64_t, sizes, sizeof(uint64_t)) !=
		    (layout_of(walk)->runs == PYTHON_RUNS_SINGLE ? 0 : PYTHON_CODE_UNIT_BYTES))
		return WALK_SHOW;
	begin_description(walk);
	return want(walk, PYTHON_AT_PART_HEAD, own(walk)->code.parts[0], STRING_HEAD_BYTES);
}

static __always_inline enum walk_task take_part_head(struct walk *walk, const uint8_t *object)
{
	uint64_t size = layout_of(walk)->bytes_data +
			FIELD(uint64_t, object, layout_of(walk)->object_length);
	uint64_t limit = FUNCTION_PART_LIMIT_BYTES;

	if (walk->part_count != PYTHON_PART_LINES) {
		size = string_bytes(walk, object);
		limit = FUNCTION_NAME_LIMIT_BYTES;
	}
	return read_part(walk, PYTHON_AT_PART, walk->memory.wanted_address, size, limit);
}

static __always_inline enum walk_task take_part(struct walk *walk)
{
	const struct python_code *code = &own(walk)->code;
	uint32_t part = end_part(walk);

	if (part < PYTHON_PART_COUNT)
		return want(walk, PYTHON_AT_PART_HEAD, code->parts[part % FUNCTION_PART_LIMIT],
			    STRING_HEAD_BYTES);
	send_description(walk, code->id, code->first_line, 0);
	return WALK_SHOW;
}
