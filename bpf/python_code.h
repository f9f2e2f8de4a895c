/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Telling Python's code objects apart, and sending each one's names the first time that it is seen.
 * They are read here, while a frame keeps them alive: by the time that user space could look, the
 * process may be gone, or another function may have the address.
 */
#pragma once

#include "copy.h"

enum {
	SENT_CODE_SLOTS = 8 << 10,
	HASHED_NAME_BYTES = 128,
	HASHED_FILE_BYTES = 256,
};

/* The high halves of the ids sent lately, each plus `status.python_epoch`. */
uint32_t python_sent_codes[SENT_CODE_SLOTS] __weak;

/* A field of a structure that has been copied into an array. */
#define COPIED(type, words, offset) \
	(*(const type *)((const uint8_t *)(words) + ((offset) & (sizeof(words) - sizeof(type)))))

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* The size of the string object whose beginning is in `walk->text`. */
static __always_inline uint64_t python_string_bytes(const struct python_walk *walk)
{
	uint64_t state = COPIED(uint8_t, walk->text, PYTHON_STRING_STATE);
	uint64_t length = COPIED(uint64_t, walk->text, PYTHON_OBJECT_LENGTH);

	if (state & PYTHON_STRING_IS_ASCII)
		return walk->layout.ascii_data + length;
	return walk->layout.unicode_data + length * (state >> PYTHON_STRING_WIDTH_SHIFT & 7);
}

/* Of a string's length, and of the characters in its first `limit` bytes, a constant. */
static __always_inline uint64_t hash_python_string(struct python_walk *walk,
						   struct task_struct *other, uint64_t address,
						   uint64_t limit)
{
	uint64_t in_page = COPY_STEP_BYTES - address % COPY_STEP_BYTES;

	PIN(in_page);
	if (read_user(other, walk->text, limit, address) &&
	    (in_page > limit || read_user(other, walk->text, in_page, address)))
		return 0;
	uint64_t size = python_string_bytes(walk);
	uint64_t hash = size;

#pragma clang loop unroll(disable)
	for (uint64_t i = PYTHON_STRING_STATE / 8 + 1; i < limit / 8; i++) {
		uint64_t left = size;

		PIN(left);
		if (i * 8 >= left)
			break;
		hash = mix(hash, walk->text[i]);
	}
	return hash;
}

/*
 * An id for the code object in `walk->code`. A function that is freed often passes all of its
 * addresses on to the next, so where code has no serial number, the text of its names counts too.
 */
static __always_inline uint64_t python_code_id(struct python_walk *walk, struct task_struct *other)
{
	uint64_t name = COPIED(uint64_t, walk->code, PYTHON_CODE_NAME);
	uint64_t file = COPIED(uint64_t, walk->code, PYTHON_CODE_FILE);
	uint64_t version = COPIED(uint32_t, walk->code, walk->layout.code_version);
	uint64_t id = mix(mix(mix(walk->salt, walk->code_address), name), file);

	id = mix(id, COPIED(uint64_t, walk->code, PYTHON_CODE_LINES));
	id = mix(id, COPIED(uint64_t, walk->code, PYTHON_OBJECT_LENGTH) << 32 |
			     COPIED(uint32_t, walk->code, walk->layout.code_first_line));
	if (walk->layout.code_version && version)
		return mix(id, version);
	if (file != walk->file_address) {
		walk->file_address = file;
		walk->file_hash = hash_python_string(walk, other, file, HASHED_FILE_BYTES);
	}
	return mix(mix(id, walk->file_hash),
		   hash_python_string(walk, other, name, HASHED_NAME_BYTES));
}

/* Returns the object's size, or 0 if it is unreadable or too large. */
static __always_inline uint64_t copy_python_object(struct python_walk *walk,
						   struct task_struct *other, uint8_t *out,
						   uint64_t address, bool is_string)
{
	uint64_t limit = is_string ? PYTHON_STRING_LIMIT_BYTES : PYTHON_LINES_LIMIT_BYTES;

	read_user(other, walk->text, PYTHON_STRING_STATE + 1, address);
	uint64_t size =
		is_string ? python_string_bytes(walk)
			  : PYTHON_BYTES_DATA + COPIED(uint64_t, walk->text, PYTHON_OBJECT_LENGTH);

	PIN(size);
	if (size > limit)
		size = 0;
	return read_user(other, out, size, address) ? 0 : size;
}

/* A build with other layouts, or a stray pointer, leads to a type of other sizes. */
static __always_inline bool is_python_code(struct python_walk *walk, struct task_struct *other)
{
	read_user(other, walk->text, 2 * sizeof(uint64_t),
		  COPIED(uint64_t, walk->code, PYTHON_OBJECT_TYPE) + PYTHON_TYPE_SIZES);
	return walk->text[0] == walk->layout.code_instructions &&
	       walk->text[1] == PYTHON_CODE_UNIT_BYTES;
}

/* Describes the code object in `walk->code`, in an event that is built at `event`. */
static __always_inline void send_python_code(struct python_walk *walk, struct task_struct *other,
					     struct python_code_event *event)
{
	uint32_t *sent = &python_sent_codes[walk->code_id % SENT_CODE_SLOTS];
	uint32_t mark = (walk->code_id >> 32) + status.python_epoch;
	const uint32_t fields[] = { PYTHON_CODE_NAME, PYTHON_CODE_FILE, PYTHON_CODE_LINES };
	uint64_t used = 0;

	if (*sent == mark || !is_python_code(walk, other))
		return;
	event->header = (struct event){ .pid = walk->pid, .kind = EVENT_PYTHON_CODE };
	event->code_id = walk->code_id;
	event->first_line = COPIED(int32_t, walk->code, walk->layout.code_first_line);
#pragma unroll
	for (int part = 0; part < PYTHON_PART_COUNT; part++) {
		event->part_bytes[part] = copy_python_object(
			walk, other, event->parts + used,
			COPIED(uint64_t, walk->code, fields[part]), part != PYTHON_PART_LINES);
		/* Read back, so that the verifier does not follow each outcome by itself. */
		used += *(volatile uint32_t *)&event->part_bytes[part] &
			(part == PYTHON_PART_LINES ? 0xffff : 2 * PYTHON_STRING_LIMIT_BYTES - 1);
	}
	PIN(used);
	if (used <= 2 * PYTHON_STRING_LIMIT_BYTES + PYTHON_LINES_LIMIT_BYTES &&
	    send(event, sizeof(*event) + used, PRIORITY_SAMPLE, false))
		*sent = mark;
}
