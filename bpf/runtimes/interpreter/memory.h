/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Fetching the interpreter's objects in few reads.
 *
 * A read of user memory costs less for a page than twice for 8 bytes, and frames, functions and
 * names each lie in clusters. So a page is read whole if it held several of them last time. Only
 * that hint outlives a capture, never the bytes: a function that is freed often passes all of its
 * addresses on to the next.
 */
#pragma once

#include "core/copy.h"
#include "runtimes/interpreter/state.h"

/* A field of the fetched object. What could not be read is zeros. */
#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static __always_inline const uint8_t *fetched_object(const struct walk *walk)
{
	const struct walk_memory *memory = &walk->memory;
	const uint8_t *object = copies_of(memory) + memory->found_at % WALK_COPIES_BYTES;

	PIN(object); /* or each field's address is worked out anew */
	return object;
}

/* At most WALK_OBJECT_LIMIT_BYTES. */
static __always_inline enum walk_task want(struct walk *walk, uint32_t stage,
					   uint64_t runtime_address, uint32_t size_bytes)
{
	walk->stage = stage;
	walk->memory.wanted_address = runtime_address;
	walk->memory.wanted_bytes = size_bytes;
	return WALK_FETCH;
}

static __always_inline void forget_copies(struct walk_memory *memory)
{
	memory->round++;
	memory->copies_used = 0;
}

static __always_inline struct walk_page *wanted_page(struct walk_memory *memory)
{
	uint64_t number = memory->wanted_address / WALK_PAGE_BYTES;
	struct walk_page *page =
		&memory->pages[(number ^ number / WALK_PAGE_SLOTS) % WALK_PAGE_SLOTS];

	PIN(page);
	return page;
}

/* Whether the wanted object is among the copies already. */
static __always_inline bool find_wanted(struct walk_memory *memory)
{
	struct walk_page *page = wanted_page(memory);
	uint64_t offset = memory->wanted_address - page->from_address;

	if (page->round != memory->round || offset > page->size_bytes ||
	    offset + memory->wanted_bytes > page->size_bytes)
		return false;
	page->is_crowded = true;
	memory->found_at = page->copy_at + offset;
	memory->found_bytes = page->size_bytes - offset;
	return true;
}

/* A step costs as much as the work in it, so it should go on for as long as objects are at hand. */
static __always_inline enum walk_task go_on(struct walk *walk, enum walk_task task)
{
	if (task != WALK_FETCH)
		return task;
	return find_wanted(&walk->memory) ? WALK_USE : WALK_COPY;
}

/* Adds an object's words, from the constant `from` up to `size_bytes`, to a hash. */
static __always_inline uint64_t mix_words(uint64_t hash, const uint8_t *object, uint64_t from,
					  uint64_t size_bytes)
{
#pragma clang loop unroll(disable)
	for (uint64_t at = from; at < WALK_OBJECT_LIMIT_BYTES; at += 8) {
		uint64_t is_past = size_bytes - at - 1;

		PIN(is_past);
		if ((int64_t)is_past < 0)
			break;
		hash = mix(hash, FIELD(uint64_t, object, at));
	}
	return hash;
}

/* Only wanted bytes are read beyond the page, so a read fails only if some of those are absent. */
static __always_inline void plan_read(struct walk_memory *memory)
{
	struct walk_page *page = wanted_page(memory);
	uint64_t address = memory->wanted_address, skipped = address % WALK_PAGE_BYTES;
	uint64_t size = WALK_PAGE_BYTES - skipped;
	bool is_known = (page->from_address ^ address) < WALK_PAGE_BYTES;
	bool is_again = is_known && page->round == memory->round;

	if (!is_again && !(is_known && page->is_crowded)) {
		size = at_most(size, WALK_OBJECT_LIMIT_BYTES);
		skipped = 0;
	}
	if (size < memory->wanted_bytes)
		size = memory->wanted_bytes;
	if (memory->copies_used > WALK_COPIES_BYTES - 2 * WALK_PAGE_BYTES)
		forget_copies(memory);
	*page = (struct walk_page){ address - skipped, memory->round, memory->copies_used,
				    skipped + size, is_again };
	memory->found_at = page->copy_at + skipped;
	memory->found_bytes = size;
	memory->read_address = page->from_address;
	memory->read_bytes = page->size_bytes;
	memory->read_to = page->copy_at;
	memory->copies_used += (page->size_bytes + 7) & ~7U;
}

/* The only part of the walk that depends on whose memory it is. */
static __always_inline void do_read(struct scratch *slot, struct task_struct *other)
{
	struct walk_memory *memory = &walk_of(slot)->memory;
	uint64_t size = memory->read_bytes, to = memory->read_to;

	PIN(size);
	PIN(to);
	if (!size || size > FUNCTION_PART_LIMIT_BYTES ||
	    to > SCRATCH_SLOT_BYTES(settings.block_limit_bytes) - FUNCTION_PART_LIMIT_BYTES)
		return;
	PIN(to); /* or the sum may be formed before the check */
	memory->read_bytes = 0;
	memory->got_bytes = size;
	if (read_user(other, copies_of(memory) + to, size, memory->read_address)) {
		memory->got_bytes = 0;
		memory->round++; /* the object's neighbours have become zeros too */
	}
}
