/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Telling PHP's functions apart, and describing them. Without opcache, each request compiles its
 * functions anew, often at the addresses of others. So an id is made of names, and of no address.
 */
#pragma once

#include "runtimes/php/state.h"

enum {
	PHP_GUESSED_LENGTH = 1000
};

/* Wants the next of the function's strings that has not been hashed. */
static __always_inline enum walk_task find_string(struct walk *walk)
{
	struct php_walk *php = php_of(walk);
	uint64_t id = mix(walk->salt, php->first_line);

#pragma unroll
	for (uint32_t part = 0; part < PHP_PART_COUNT; part++) {
		const struct php_string *string = &php->strings[part];

		php->part = part;
		if (string->runtime_address && string->runtime_address != string->hashed_address)
			return want(walk, PHP_AT_STRING, string->runtime_address,
				    PHP_STRING_TEXT + sizeof(uint64_t));
		id = mix(id, string->runtime_address ? string->hash : 0);
	}
	php->shown.function_id = id;
	return WALK_SHOW;
}

/* PHP has hashed nearly every name already, though weakly, so the first word of text is added. */
static __always_inline enum walk_task take_string(struct walk *walk, const uint8_t *object)
{
	struct php_walk *php = php_of(walk);
	struct php_string *string = &php->strings[php->part % PHP_PART_SLOTS];
	uint64_t length = FIELD(uint64_t, object, PHP_STRING_LENGTH);
	uint64_t hash = FIELD(uint64_t, object, PHP_STRING_HASH);
	uint64_t size = at_most((uint32_t)length + PHP_STRING_TEXT + 7ULL, WALK_OBJECT_LIMIT_BYTES);

	/* Opcache's names are shared, so a worker may never have touched their page. */
	if (!FIELD(uint64_t, object, 0)) {
		hash = mix(php->epoch, string->runtime_address);
		length = PHP_GUESSED_LENGTH;
		php->site_key = 0;
	} else if ((FIELD(uint8_t, object, PHP_STRING_TYPE) & PHP_TYPE_MASK) != PHP_TYPE_STRING) {
		return tear(walk);
	} else if (hash) {
		uint64_t spare_bits = 64 - 8 * at_most(length + 1, sizeof(uint64_t));

		hash = mix(hash, FIELD(uint64_t, object, PHP_STRING_TEXT) << spare_bits);
	} else if ((size &= ~7ULL) > walk->memory.found_bytes) {
		return want(walk, PHP_AT_STRING, string->runtime_address, size);
	} else {
		hash = mix_words(0, object, PHP_STRING_TEXT, size);
	}
	string->hash = mix(hash, length);
	string->length = length;
	string->hashed_address = string->runtime_address;
	return WALK_SEARCH;
}

static __always_inline enum walk_task find_class(struct walk *walk)
{
	uint64_t class = php_of(walk)->class;

	return class ? want(walk, PHP_AT_CLASS, class + PHP_CLASS_NAME, sizeof(uint64_t))
		     : WALK_SEARCH;
}

/*
 * The loop keeps the innermost frame's instruction in a register, and stores it only before it may
 * be needed. Neither need be this function's while the frame is new, or an exception is under way.
 */
static __always_inline enum walk_task take_script_function(struct walk *walk,
							   const uint8_t *function)
{
	const struct php_layout *layout = &facts_of(walk)->layout;
	struct php_walk *php = php_of(walk);
	uint64_t start = FIELD(uint64_t, function, layout->function_instructions);
	uint64_t size = (uint64_t)FIELD(uint32_t, function, layout->function_instruction_count) *
			PHP_INSTRUCTION_BYTES;
	uint64_t offset = php->instruction_register - start;

	php->strings[PHP_PART_FILE].runtime_address =
		FIELD(uint64_t, function, layout->function_file);
	php->first_line = FIELD(uint32_t, function, layout->function_line);
	if (walk->frame_count || offset >= size || offset % PHP_INSTRUCTION_BYTES)
		offset = php->instruction - start;
	if (offset >= size || offset % PHP_INSTRUCTION_BYTES)
		return find_class(walk);
	return want(walk, PHP_AT_INSTRUCTION, start + offset + PHP_INSTRUCTION_LINE,
		    sizeof(uint32_t));
}

static __always_inline enum walk_task take_function(struct walk *walk, const uint8_t *function)
{
	const struct php_layout *layout = &facts_of(walk)->layout;
	struct php_walk *php = php_of(walk);
	uint8_t type = FIELD(uint8_t, function, PHP_FUNCTION_TYPE);
	uint64_t name = FIELD(uint64_t, function, PHP_FUNCTION_NAME);

	php->class = name ? FIELD(uint64_t, function, PHP_FUNCTION_CLASS) : 0;
	php->strings[PHP_PART_NAME].runtime_address = name;
	php->strings[PHP_PART_CLASS].runtime_address = 0;
	php->strings[PHP_PART_FILE].runtime_address = 0;
	php->first_line = 0;
	/* Every other function keeps its address until the request ends. */
	if (!name || FIELD(uint32_t, function, PHP_FUNCTION_FLAGS) &
			     (layout->is_closure | PHP_IS_TRAMPOLINE))
		php->site_key = 0;
	if (type == PHP_USER_FUNCTION || type == PHP_EVAL_CODE)
		return take_script_function(walk, function);
	if (type != PHP_INTERNAL_FUNCTION)
		return tear(walk);
	php->shown.flags = INTERPRETED_IS_NATIVE;
	php->shown.position = PHP_NO_SCRIPT;
	if (name)
		return find_class(walk);
	/* A fiber's first frame has a function with neither a name nor any code. */
	if (!FIELD(uint64_t, function, layout->function_handler))
		php->shown.flags |= INTERPRETED_ENDS_STACK;
	return WALK_APPEND;
}

/* Reads the next part of the description, or sends it. */
static __always_inline enum walk_task describe(struct walk *walk)
{
	struct php_walk *php = php_of(walk);
	const struct php_string *string = &php->strings[walk->part_count % PHP_PART_SLOTS];
	uint64_t size = PHP_STRING_TEXT + at_most(string->length, FUNCTION_NAME_LIMIT_BYTES);

	if (walk->part_count < PHP_PART_COUNT)
		return read_part(walk, PHP_AT_PART, string->runtime_address,
				 string->runtime_address ? size : 0, FUNCTION_PART_LIMIT_BYTES);
	send_description(walk, php->shown.function_id, php->first_line,
			 (php->strings[PHP_PART_NAME].runtime_address ? 1 << PHP_PART_NAME : 0) |
				 (php->class ? 1 << PHP_PART_CLASS : 0));
	return WALK_APPEND;
}
