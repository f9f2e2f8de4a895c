/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Describing a Ruby function: following the pointers to its label, file, lines and class. */
#pragma once

#include "runtimes/ruby/state.h"

#define RUBY_NO_INDEX UINT32_MAX

static __always_inline enum walk_task read_bytes(struct walk *walk, uint64_t runtime_address,
						 uint64_t size_bytes)
{
	return read_part(walk, RUBY_AT_PART, runtime_address, runtime_address ? size_bytes : 0,
			 FUNCTION_PART_LIMIT_BYTES);
}

static __always_inline enum walk_task skip_part(struct walk *walk)
{
	return read_bytes(walk, 0, 0);
}

/* The part is the text of a string, to which the value may lead through arrays. */
static __always_inline enum walk_task want_value(struct walk *walk, uint64_t value)
{
	return is_pointer(value) ? want(walk, RUBY_AT_VALUE, value, RB_OBJECT_BYTES)
				 : skip_part(walk);
}

static __always_inline enum walk_task take_value(struct walk *walk, const uint8_t *object)
{
	struct ruby_naming *naming = &ruby_of(walk)->naming;
	uint64_t flags = FIELD(uint64_t, object, RB_OBJECT_FLAGS), index = naming->index;
	uint64_t address = walk->memory.wanted_address;
	uint64_t length = FIELD(uint64_t, object, RB_STRING_LENGTH);

	if ((flags & RB_TYPE_MASK) == RB_TYPE_ARRAY && index != RUBY_NO_INDEX) {
		naming->index = naming->next_index;
		naming->next_index = RUBY_NO_INDEX;
		address = flags & RB_ARRAY_IS_EMBEDDED ? address + RB_ARRAY_EMBEDDED
						       : FIELD(uint64_t, object, RB_ARRAY_POINTER);
		return want_word(walk, RUBY_AT_REFERENCE, address + index * sizeof(uint64_t));
	}
	if ((flags & RB_TYPE_MASK) != RB_TYPE_STRING)
		return skip_part(walk);
	if (flags & RB_STRING_IS_APART) {
		address = FIELD(uint64_t, object, RB_STRING_TEXT);
	} else if (facts_of(walk)->layout.has_small_objects) {
		address += RB_STRING_LENGTH;
		length = flags >> RB_STRING_LENGTH_SHIFT & RB_STRING_LENGTH_MASK;
	} else {
		address += RB_STRING_TEXT;
	}
	return read_bytes(walk, address, at_most(length, FUNCTION_NAME_LIMIT_BYTES));
}

/* The table is an array of blocks, and a block has a string and a symbol for each of its ids. */
static __always_inline enum walk_task want_name_of(struct walk *walk, uint64_t id)
{
	const struct ruby_facts *facts = facts_of(walk);
	struct ruby_naming *naming = &ruby_of(walk)->naming;
	uint32_t serial = id > facts->layout.last_operator_id ? id >> RB_ID_SCOPE_BITS : id;

	if (!id || !facts->symbols)
		return skip_part(walk);
	naming->index = serial / RB_IDS_IN_BLOCK;
	naming->next_index = serial % RB_IDS_IN_BLOCK * 2;
	return want_word(walk, RUBY_AT_REFERENCE,
			 walk->process.bias + facts->symbols + RB_SYMBOLS_NAMES);
}

static __always_inline enum walk_task want_class(struct walk *walk, uint64_t class)
{
	uint32_t size = facts_of(walk)->layout.class_path + sizeof(uint64_t);

	if (!is_pointer(class))
		return skip_part(walk);
	return want(walk, RUBY_AT_CLASS, class, size > RB_OBJECT_BYTES ? size : RB_OBJECT_BYTES);
}

/* A singleton class has the object that it is attached to, and any other has its name. */
static __always_inline enum walk_task take_class_value(struct walk *walk, uint64_t value)
{
	return ruby_of(walk)->naming.wants_attached ? want_class(walk, value)
						    : want_value(walk, value);
}

static __always_inline enum walk_task take_class(struct walk *walk, const uint8_t *class)
{
	const struct ruby_layout *layout = &facts_of(walk)->layout;
	struct ruby_walk *ruby = ruby_of(walk);
	struct ruby_naming *naming = &ruby->naming;
	uint64_t flags = FIELD(uint64_t, class, RB_OBJECT_FLAGS), type = flags & RB_TYPE_MASK;

	if (type == RB_TYPE_INCLUDED_MODULE)
		return want_class(walk, FIELD(uint64_t, class, RB_OBJECT_CLASS));
	naming->wants_attached = type == RB_TYPE_CLASS && flags & layout->is_singleton;
	if ((type != RB_TYPE_CLASS && type != RB_TYPE_MODULE) ||
	    (naming->wants_attached && naming->is_singleton))
		return skip_part(walk);
	naming->is_singleton |= naming->wants_attached;
	if (layout->class_path)
		return take_class_value(walk,
					naming->wants_attached
						? FIELD(uint64_t, class, layout->class_attached)
						: FIELD(uint64_t, class, layout->class_path));
	if (!layout->vm_shapes)
		return want_word(walk, RUBY_AT_EXTENSION,
				 FIELD(uint64_t, class, RB_CLASS_EXTENSION) +
					 RB_EXTENSION_VARIABLES);
	naming->variables = FIELD(uint64_t, class, RB_CLASS_VARIABLES);
	naming->shape = flags >> 32;
	naming->key = 0;
	return want_word(walk, RUBY_AT_SHAPES_LINK, ruby->thread.vm + layout->vm_shapes);
}

static __always_inline enum walk_task want_shape(struct walk *walk, uint64_t number)
{
	return want(walk, RUBY_AT_SHAPE, ruby_of(walk)->naming.shapes + number * RB_SHAPE_BYTES,
		    RB_SHAPE_BYTES);
}

/* Each shape names the variable that it adds to its parent's. */
static __always_inline enum walk_task take_shape(struct walk *walk, const uint8_t *shape)
{
	struct ruby_naming *naming = &ruby_of(walk)->naming;

	if (!FIELD(uint32_t, shape, RB_SHAPE_VARIABLE_COUNT))
		return naming->key ? want_word(walk, RUBY_AT_VARIABLES, naming->variables)
				   : skip_part(walk);
	naming->key = FIELD(uint64_t, shape, RB_SHAPE_NAME);
	return want_shape(walk, FIELD(uint32_t, shape, RB_SHAPE_PARENT));
}

static __always_inline uint64_t line_index_bytes(uint64_t word_count)
{
	if (word_count < RB_INDEX_HEAD_POSITIONS)
		return (word_count + RB_INDEX_POSITIONS_IN_WORD - 1) / RB_INDEX_POSITIONS_IN_WORD *
		       sizeof(uint64_t);
	return RB_INDEX_HEAD_BYTES +
	       (word_count - RB_INDEX_HEAD_POSITIONS + RB_INDEX_BLOCK_POSITIONS - 1) /
		       RB_INDEX_BLOCK_POSITIONS * RB_INDEX_BLOCK_BYTES;
}

/* Sets out for the next part of the description, or sends it. */
static __always_inline enum walk_task describe(struct walk *walk)
{
	struct ruby_walk *ruby = ruby_of(walk);
	const struct ruby_function *function = &ruby->function;

	ruby->naming.index = ruby->naming.next_index = RUBY_NO_INDEX;
	switch (walk->part_count) {
	case RUBY_PART_LABEL:
		ruby->naming.is_singleton = ruby->naming.key = 0;
		return function->iseq ? want_value(walk, function->label)
				      : want_name_of(walk, function->method_id);
	case RUBY_PART_FILE:
		/* The path as it was given, or an array of that and the real one. */
		ruby->naming.index = 1;
		return want_value(walk, function->path);
	case RUBY_PART_LINE_COUNT:
		return read_bytes(
			walk, function->body + facts_of(walk)->layout.body_lines + RB_LINES_COUNT,
			function->body ? sizeof(uint32_t) : 0);
	case RUBY_PART_LINE_ENTRIES:
		return read_bytes(walk, function->line_entries,
				  (uint64_t)function->line_count * RB_LINE_ENTRY_BYTES);
	case RUBY_PART_LINE_INDEX:
		return read_bytes(walk, function->line_index,
				  line_index_bytes(function->word_count));
	case RUBY_PART_CLASS:
		return want_class(walk, function->class);
	case RUBY_PART_CLASS_KEY:
		return want_name_of(walk, ruby->naming.key);
	default:
		send_description(walk, ruby->shown.function_id, function->first_line,
				 ruby->naming.is_singleton);
		return WALK_APPEND;
	}
}

static __always_inline enum walk_task take_naming_object(struct walk *walk, const uint8_t *object)
{
	struct ruby_naming *naming = &ruby_of(walk)->naming;
	uint64_t word = FIELD(uint64_t, object, 0);

	switch (walk->stage) {
	case RUBY_AT_REFERENCE:
		/* Evaluated code has no real path, so the one before must do. */
		if (walk->part_count == RUBY_PART_FILE && word && !is_pointer(word))
			return want_word(walk, RUBY_AT_REFERENCE,
					 walk->memory.wanted_address - sizeof(uint64_t));
		return want_value(walk, word);
	case RUBY_AT_VALUE:
		return take_value(walk, object);
	case RUBY_AT_CLASS:
		return take_class(walk, object);
	case RUBY_AT_EXTENSION:
		return word ? want_word(walk, RUBY_AT_TABLE, word + RB_TABLE_ENTRIES)
			    : skip_part(walk);
	case RUBY_AT_TABLE:
		return want(walk, RUBY_AT_TABLE_ENTRY, word,
			    RB_TABLE_ENTRY_VALUE + sizeof(uint64_t));
	case RUBY_AT_TABLE_ENTRY:
		naming->key = FIELD(uint64_t, object, RB_TABLE_ENTRY_KEY);
		return take_class_value(walk, FIELD(uint64_t, object, RB_TABLE_ENTRY_VALUE));
	case RUBY_AT_SHAPES_LINK:
		naming->shapes = word;
		return want_shape(walk, naming->shape);
	case RUBY_AT_SHAPE:
		return take_shape(walk, object);
	case RUBY_AT_VARIABLES:
		return take_class_value(walk, word);
	default:
		end_part(walk);
		return WALK_DESCRIBE;
	}
}
