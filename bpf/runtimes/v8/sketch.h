/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Copying a function's name and its script's into its first sample. User space reads more than
 * that, but by then the function may have been freed, or the process may be gone.
 */
#pragma once

#include "runtimes/v8/search.h"

enum {
	SKETCH_MARK_COUNT = 32 << 10,
	STRING_HOP_LIMIT = 3,
	SKETCH_BUDGET_PARTS = 4, /* the rest of a sample's room is for its stack */
};

/* The high halves of the ids that have been sketched lately. */
struct sketch_marks {
	uint32_t marks[SKETCH_MARK_COUNT];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct sketch_marks);
} sketch_marks SEC(".maps");

/* Only samples count, as the stacks of most waits are never sent. */
static __always_inline bool is_first_sample(struct scratch *slot)
{
	struct sketch_marks *sketched = only_value(&sketch_marks);
	uint64_t id = search_of(slot)->frame.id;

	if (!sketched || slot->event.header.kind != EVENT_SAMPLE ||
	    slot->event.block_bytes > settings.block_limit_bytes / SKETCH_BUDGET_PARTS ||
	    sketched->marks[id % SKETCH_MARK_COUNT] == id >> 32)
		return false;
	sketched->marks[id % SKETCH_MARK_COUNT] = id >> 32;
	return true;
}

static __always_inline uint64_t field_of(uint64_t object, uint64_t offset)
{
	return read_user_word(NULL, object - V8_OBJECT_TAG + offset);
}

/* Returns 0 for a string whose characters are absent, or in several pieces, or too many. */
__noinline int v8_copy_text(struct v8_sketch_text *text, uint64_t string)
{
	uint32_t length = field_of(string, V8_STRING_LENGTH);
	uint64_t skipped = 0;

	if (!text || !v8_is_object(string))
		return 0;
	for (int hop = 0; hop < STRING_HOP_LIMIT; hop++) {
		uint64_t map = field_of(string, 0);
		uint16_t type = field_of(map, V8_MAP_TYPE), form = type & V8_FORM_MASK;

		/* What is no string stands for no name. */
		if (!v8_is_object(map) || type >= V8_FIRST_OTHER_TYPE)
			return v8_is_object(map) && !hop;
		uint64_t second = field_of(string, V8_STRING_SECOND);

		if (form == V8_FLAT || (form == V8_EXTERNAL && !(type & V8_LACKS_DATA_POINTER))) {
			uint64_t from = form ? second : string - V8_OBJECT_TAG + V8_STRING_FIRST;
			uint64_t shift = !(type & V8_IS_ONE_BYTE), size = (uint64_t)length << shift;

			PIN(size);
			if (size > V8_SKETCH_TEXT_BYTES ||
			    read_user(NULL, text->bytes, size, from + (skipped << shift)))
				return 0;
			text->length = length;
			text->is_one_byte = !shift;
			return 1;
		}
		if (form == V8_EXTERNAL ||
		    (form == V8_JOINED && (uint32_t)field_of(second, V8_STRING_LENGTH)))
			return 0;
		skipped += form == V8_SLICED ? second >> 32 : 0;
		string = field_of(string, V8_STRING_FIRST);
	}
	return 0;
}

/* Of the function at hand, in the next block. Returns 0 if it has no script, or no sure name. */
__noinline int v8_draw_sketch(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);
	struct block *block = slot ? next_block(slot) : NULL;

	if (!block)
		return 0;
	const struct search *search = search_of(slot);
	struct v8_sketch *sketch = (struct v8_sketch *)(block + 1);
	int32_t number = function_word(search, search->layout.function_number) >> 32;
	uint64_t scope = function_word(search, search->layout.function_name);

	if (number < 0 ||
	    (uint16_t)field_of(field_of(scope, 0), V8_MAP_TYPE) != search->layout.scope_type)
		return 0;
	struct v8_scope_fields fields =
		v8_scope_fields(&search->layout, field_of(scope, V8_SCOPE_FLAGS),
				field_of(scope, V8_SCOPE_VARIABLE_COUNT));

	sketch->script_id = search->script_id;
	sketch->start = number ? field_of(scope, fields.start) : 0;
	sketch->name.length = sketch->file.length = 0;
	v8_copy_text(&sketch->file, field_of(search->script, V8_SCRIPT_NAME));
	if (number && fields.name && field_of(scope, fields.name) &&
	    !v8_copy_text(&sketch->name, field_of(scope, fields.name)))
		return 0;
	return !number || sketch->name.length || !fields.inferred_name ||
	       v8_copy_text(&sketch->name, field_of(scope, fields.inferred_name));
}
