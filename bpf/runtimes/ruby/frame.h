/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * From a control frame to its function's id. The frame has the instruction sequence, or *iseq*.
 * The class is in a method entry, which a block finds in the environment of the method around it.
 */
#pragma once

#include "runtimes/ruby/state.h"

static __always_inline enum walk_task want_environment(struct walk *walk, enum ruby_stage stage,
						       uint64_t pointer)
{
	if (!is_pointer(pointer))
		return tear(walk);
	return want(walk, stage, pointer - RB_ENVIRONMENT_FLAGS,
		    RB_ENVIRONMENT_FLAGS + sizeof(uint64_t));
}

static __always_inline enum walk_task take_frame(struct walk *walk, const uint8_t *frame)
{
	struct ruby_walk *ruby = ruby_of(walk);

	ruby->next_frame += facts_of(walk)->layout.frame_bytes;
	ruby->pc = FIELD(uint64_t, frame, RB_FRAME_PC);
	ruby->function.iseq = FIELD(uint64_t, frame, RB_FRAME_ISEQ);
	return want_environment(walk, RUBY_AT_ENVIRONMENT,
				FIELD(uint64_t, frame, RB_FRAME_ENVIRONMENT));
}

/* False for the frames that a backtrace leaves out too. */
static __always_inline bool begin_frame(struct walk *walk, uint64_t flags)
{
	struct ruby_walk *ruby = ruby_of(walk);
	uint64_t magic = ruby->magic = flags & RB_MAGIC_MASK;

	ruby->shown = (struct interpreted_frame){ .flags = INTERPRETED_IS_NATIVE };
	if (magic == RB_MAGIC_C_METHOD) {
		ruby->function.iseq = ruby->pc = 0;
		return facts_of(walk)->symbols;
	}
	if (flags & RB_FRAME_IS_C || magic == RB_MAGIC_DUMMY ||
	    (magic == RB_MAGIC_TOP && !ruby->pc))
		return false;
	ruby->shown.flags = flags & RB_FRAME_FINISHES ? INTERPRETED_ENDS_RUN : 0;
	return true;
}

/* For an entry that is none, or none of a method. */
static __always_inline enum walk_task want_iseq(struct walk *walk)
{
	uint64_t iseq = ruby_of(walk)->function.iseq;

	return is_pointer(iseq) ? want(walk, RUBY_AT_ISEQ, iseq, RB_OBJECT_BYTES) : tear(walk);
}

static __always_inline enum walk_task want_entry(struct walk *walk, uint64_t entry)
{
	return is_pointer(entry) ? want(walk, RUBY_AT_ENTRY, entry, RB_OBJECT_BYTES)
				 : want_iseq(walk);
}

static __always_inline enum walk_task take_environment(struct walk *walk,
						       const uint8_t *environment)
{
	struct ruby_walk *ruby = ruby_of(walk);
	uint64_t flags = FIELD(uint64_t, environment, RB_ENVIRONMENT_FLAGS);
	uint64_t entry = FIELD(uint64_t, environment, RB_ENVIRONMENT_ENTRY);

	if (!(flags & 1))
		return tear(walk);
	if (walk->stage == RUBY_AT_ENVIRONMENT && !begin_frame(walk, flags))
		return WALK_APPEND;
	if (!(flags & RB_FRAME_IS_LOCAL))
		return want_environment(walk, RUBY_AT_OUTER_ENVIRONMENT,
					FIELD(uint64_t, environment, RB_ENVIRONMENT_OUTER) & ~3ULL);
	ruby->site_key = site_key(ruby->epoch, mix(entry, ruby->function.iseq), ruby->pc);
	if (recall_site(ruby->site_key, &ruby->shown))
		return WALK_APPEND;
	ruby->function = (struct ruby_function){ .iseq = ruby->function.iseq };
	return want_entry(walk, entry);
}

/* A method that has set $~ or $_ has those in its entry's place, and the entry behind them. */
static __always_inline enum walk_task take_entry(struct walk *walk, const uint8_t *entry)
{
	struct ruby_walk *ruby = ruby_of(walk);
	struct ruby_function *function = &ruby->function;
	uint64_t kind = FIELD(uint64_t, entry, RB_OBJECT_FLAGS) & RB_KIND_MASK;

	if (kind == RB_KIND_SPECIAL_VARIABLES)
		return want_entry(walk, FIELD(uint64_t, entry, RB_SPECIAL_VARIABLES_ENTRY));
	if (kind != RB_KIND_METHOD_ENTRY)
		return want_iseq(walk);
	function->class = FIELD(uint64_t, entry, RB_ENTRY_CLASS);
	function->definition = FIELD(uint64_t, entry, RB_ENTRY_DEFINITION);
	if (function->iseq && (walk->frame_count || ruby->magic != RB_MAGIC_METHOD))
		return want_iseq(walk);
	return want(walk, RUBY_AT_DEFINITION, function->definition,
		    RB_DEFINITION_NAME + sizeof(uint64_t));
}

static __always_inline enum walk_task take_definition(struct walk *walk, const uint8_t *definition)
{
	struct ruby_walk *ruby = ruby_of(walk);
	struct ruby_function *function = &ruby->function;

	/* An innermost frame that is being pushed may still have its predecessor's iseq. */
	if (function->iseq)
		return FIELD(uint64_t, definition, RB_DEFINITION_ISEQ) == function->iseq
			       ? want_iseq(walk)
			       : WALK_APPEND;
	function->method_id = FIELD(uint64_t, definition, RB_DEFINITION_NAME);
	ruby->shown.function_id = mix(mix(mix(walk->salt, function->class), function->definition),
				      function->method_id);
	return function->method_id ? WALK_SHOW : tear(walk);
}

static __always_inline enum walk_task take_iseq(struct walk *walk, const uint8_t *iseq)
{
	uint64_t body = ruby_of(walk)->function.body = FIELD(uint64_t, iseq, RB_ISEQ_BODY);

	if ((FIELD(uint64_t, iseq, RB_OBJECT_FLAGS) & RB_KIND_MASK) != RB_KIND_ISEQ)
		return tear(walk);
	return want(walk, RUBY_AT_BODY, body,
		    facts_of(walk)->layout.body_lines + RB_LINES_INDEX + sizeof(uint64_t));
}

/* Compiled code stores the pc only where it may be needed, so a new frame's can be any. */
static __always_inline enum walk_task take_body(struct walk *walk, const uint8_t *body)
{
	const struct ruby_layout *layout = &facts_of(walk)->layout;
	struct ruby_walk *ruby = ruby_of(walk);
	struct ruby_function *function = &ruby->function;
	const uint8_t *lines = body + layout->body_lines;
	uint64_t code = FIELD(uint64_t, body, RB_BODY_CODE);
	uint64_t position = (ruby->pc - code) / sizeof(uint64_t);

	function->word_count = FIELD(uint32_t, body, RB_BODY_SIZE);
	function->first_line = FIELD(int32_t, body, RB_BODY_LINE) >> layout->has_small_objects;
	function->label = FIELD(uint64_t, body, RB_BODY_LABEL);
	function->path = FIELD(uint64_t, body, RB_BODY_PATH);
	function->line_entries = FIELD(uint64_t, lines, RB_LINES_ENTRIES);
	function->line_count = FIELD(uint32_t, lines, RB_LINES_COUNT);
	function->line_index = FIELD(uint64_t, lines, RB_LINES_INDEX);
	ruby->shown.position = position <= function->word_count ? position ?: 1 : 0;

	uint64_t id = mix(mix(mix(walk->salt, function->body), code), function->line_entries);

	id = mix(mix(mix(id, function->class), function->path), function->label);
	ruby->shown.function_id =
		mix(id, (uint64_t)function->word_count << 32 | function->first_line);
	return is_pointer(function->label)
		       ? want(walk, RUBY_AT_LABEL, function->label, RB_OBJECT_BYTES)
		       : tear(walk);
}

/* A function that is freed can pass all its addresses on, so its label's text is in the id too. */
static __always_inline enum walk_task take_label(struct walk *walk, const uint8_t *label)
{
	struct interpreted_frame *shown = &ruby_of(walk)->shown;
	uint64_t flags = FIELD(uint64_t, label, RB_OBJECT_FLAGS), size = RB_OBJECT_BYTES;

	if ((flags & RB_TYPE_MASK) != RB_TYPE_STRING)
		return tear(walk);
	if (!(flags & RB_STRING_IS_APART) && !facts_of(walk)->layout.has_small_objects)
		size = at_most(RB_STRING_TEXT + FIELD(uint32_t, label, RB_STRING_LENGTH) + 7ULL,
			       WALK_OBJECT_LIMIT_BYTES) &
		       ~7ULL;
	if (size > walk->memory.found_bytes)
		return want(walk, RUBY_AT_LABEL, walk->memory.wanted_address, size);
	shown->function_id = mix_words(shown->function_id, label, RB_STRING_LENGTH, size);
	return WALK_SHOW;
}

/* For the stages that a known site does not need. */
static __always_inline enum walk_task take_function_object(struct walk *walk, const uint8_t *object)
{
	switch (walk->stage) {
	case RUBY_AT_ENTRY:
		return take_entry(walk, object);
	case RUBY_AT_DEFINITION:
		return take_definition(walk, object);
	case RUBY_AT_ISEQ:
		return take_iseq(walk, object);
	case RUBY_AT_BODY:
		return take_body(walk, object);
	default:
		return take_label(walk, object);
	}
}
