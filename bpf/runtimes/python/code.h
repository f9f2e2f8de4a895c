/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Telling Python's code objects apart, and sending each one's names the first time that it is seen.
 * They are read here, while a frame keeps them alive: by the time that user space could look, the
 * process may be gone, or another function may have the address.
 */
#pragma once

#include "runtimes/python/memory.h"

enum {
	STRING_HEAD_BYTES = PYTHON_STRING_STATE + sizeof(uint64_t),
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct python_sent_codes);
} sent_codes SEC(".maps");

static __always_inline uint64_t string_bytes(const struct python_walk *walk, const uint8_t *string)
{
	uint64_t state = FIELD(uint8_t, string, PYTHON_STRING_STATE);
	uint64_t length = FIELD(uint64_t, string, PYTHON_OBJECT_LENGTH);

	return (state & PYTHON_STRING_IS_ASCII ? walk->layout.ascii_data
					       : walk->layout.unicode_data) +
	       length * (state >> PYTHON_STRING_WIDTH_SHIFT & 7);
}

/* Where code has no serial number, only the text of its names tells it from its predecessor. */
static __always_inline enum python_task take_code(struct python_walk *walk, const uint8_t *object)
{
	struct python_code *code = &walk->code;
	uint64_t id = mix(walk->salt, code->runtime_address);

	code->type = FIELD(uint64_t, object, PYTHON_OBJECT_TYPE);
	code->first_traceable = FIELD(int32_t, object, walk->layout.code_first_traceable);
	code->first_line = FIELD(int32_t, object, walk->layout.code_first_line);
	code->unit_count = FIELD(int64_t, object, PYTHON_OBJECT_LENGTH);
	id = mix(id, code->unit_count << 32 | (uint32_t)code->first_line);
	id = mix(id, code->parts[PYTHON_PART_LINES] = FIELD(uint64_t, object, PYTHON_CODE_LINES));
	uint64_t name = code->parts[PYTHON_PART_NAME] = FIELD(uint64_t, object, PYTHON_CODE_NAME);
	uint64_t file = code->parts[PYTHON_PART_FILE] = FIELD(uint64_t, object, PYTHON_CODE_FILE);
	uint64_t version = FIELD(uint32_t, object, walk->layout.code_version);

	code->id = mix(id, name);
	if (walk->layout.code_version && version) {
		code->id = mix(code->id, file ^ version << 32);
		return PYTHON_DESCRIBE;
	}
	if (file != code->file_address)
		return want(walk, PYTHON_AT_FILE, file, STRING_HEAD_BYTES);
	return want(walk, PYTHON_AT_NAME, name, STRING_HEAD_BYTES);
}

/* Hashes the size of a file's or a function's name, and the beginning of its text. */
static __always_inline enum python_task take_string(struct python_walk *walk, const uint8_t *string)
{
	struct python_code *code = &walk->code;
	uint64_t hash = string_bytes(walk, string);
	uint64_t size = at_most((uint32_t)hash + 7ULL, PYTHON_OBJECT_LIMIT_BYTES) & ~7ULL;

	if (size > walk->memory.found_bytes)
		return want(walk, walk->stage, walk->memory.wanted_address, size);
#pragma clang loop unroll(disable)
	for (uint64_t at = STRING_HEAD_BYTES; at < PYTHON_OBJECT_LIMIT_BYTES; at += 8) {
		uint64_t is_past = size - at - 1;

		PIN(is_past);
		if ((int64_t)is_past < 0)
			break;
		hash = mix(hash, FIELD(uint64_t, string, at));
	}
	if (walk->stage == PYTHON_AT_NAME) {
		code->id = mix(mix(code->id, code->file_hash), hash);
		return PYTHON_DESCRIBE;
	}
	code->file_address = code->parts[PYTHON_PART_FILE];
	code->file_hash = hash;
	return want(walk, PYTHON_AT_NAME, code->parts[PYTHON_PART_NAME], STRING_HEAD_BYTES);
}

static __always_inline uint32_t *sent_mark(uint64_t code_id)
{
	struct python_sent_codes *sent = only_value(&sent_codes);

	return sent ? &sent->marks[code_id % PYTHON_SENT_CODE_SLOTS] : NULL;
}

static __always_inline enum python_task describe_if_new(struct python_walk *walk)
{
	const uint32_t *mark = sent_mark(walk->code.id);

	if (!mark || *mark == walk->code.id >> 32)
		return PYTHON_SHOW;
	return want(walk, PYTHON_AT_CODE_TYPE, walk->code.type + PYTHON_TYPE_SIZES,
		    2 * sizeof(uint64_t));
}

/* A build with other layouts, or a stray pointer, leads to a type of other sizes. */
static __always_inline enum python_task take_code_type(struct python_walk *walk,
						       const uint8_t *sizes)
{
	if (FIELD(uint64_t, sizes, 0) != walk->layout.code_instructions ||
	    FIELD(uint64_t, sizes, sizeof(uint64_t)) != PYTHON_CODE_UNIT_BYTES)
		return PYTHON_SHOW;
	walk->code.part = walk->code.described_bytes = 0;
	return want(walk, PYTHON_AT_PART_HEAD, walk->code.parts[0], STRING_HEAD_BYTES);
}

/* The description is built where the stack's next block will be. A part too large is left empty. */
static __always_inline enum python_task take_part_head(struct scratch *slot, const uint8_t *object)
{
	struct python_walk *walk = walk_of(slot);
	uint64_t size = PYTHON_BYTES_DATA + FIELD(uint64_t, object, PYTHON_OBJECT_LENGTH);
	uint64_t limit = PYTHON_LINES_LIMIT_BYTES;

	if (walk->code.part != PYTHON_PART_LINES) {
		size = string_bytes(walk, object);
		limit = PYTHON_STRING_LIMIT_BYTES;
	}
	walk->stage = PYTHON_AT_PART;
	walk->memory.read_address = walk->memory.wanted_address;
	walk->memory.got_bytes = 0;
	walk->memory.read_bytes = size <= limit ? size : 0;
	walk->memory.read_to = RUNTIME_ROOM_BYTES + offsetof(struct scratch, blocks) +
			       slot->event.block_bytes + sizeof(struct python_code_event) +
			       walk->code.described_bytes;
	return PYTHON_READ;
}

static __always_inline enum python_task take_part(struct python_walk *walk,
						  struct python_code_event *event)
{
	struct python_code *code = &walk->code;
	uint32_t size = walk->memory.got_bytes;
	uint64_t used = code->described_bytes += size;

	if (!event)
		return PYTHON_STOP;
	event->part_bytes[code->part % PYTHON_PART_SLOTS] = size;
	if (++code->part < PYTHON_PART_COUNT)
		return want(walk, PYTHON_AT_PART_HEAD, code->parts[code->part % PYTHON_PART_SLOTS],
			    STRING_HEAD_BYTES);
	event->header = (struct event){ .pid = walk->pid, .kind = EVENT_RUNTIME };
	event->code_id = code->id;
	event->first_line = code->first_line;
	uint32_t *mark = sent_mark(code->id);

	PIN(used);
	if (mark && used <= 2 * PYTHON_STRING_LIMIT_BYTES + PYTHON_LINES_LIMIT_BYTES &&
	    send(event, sizeof(*event) + used, PRIORITY_SAMPLE, false))
		*mark = code->id >> 32;
	return PYTHON_SHOW;
}
