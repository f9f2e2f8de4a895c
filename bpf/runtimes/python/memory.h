/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Fetching the interpreter's objects in few reads.
 *
 * A read of user memory costs less for a page than twice for 8 bytes, and frames, code objects and
 * names each lie in clusters. So a page is read whole if it held several of them last time. Only
 * that hint outlives a capture, never the bytes: a function that is freed often passes all of its
 * addresses on to the next.
 */
#pragma once

#include "core/copy.h"
#include "runtimes/python/state.h"

/* What the object that has just been fetched is. */
enum python_stage {
	PYTHON_BEGIN,
	PYTHON_AT_INTERPRETER_LINK,
	PYTHON_AT_THREAD_LINK,
	PYTHON_AT_THREAD,
	PYTHON_AT_C_FRAME,
	PYTHON_AT_FRAME,
	PYTHON_AT_CODE,
	PYTHON_AT_FILE,
	PYTHON_AT_NAME,
	PYTHON_AT_CODE_TYPE,
	PYTHON_AT_PART_HEAD,
	PYTHON_AT_PART,
};

/* What remains to be done within a step. */
enum python_task {
	PYTHON_FETCH,
	PYTHON_USE, /* the wanted object, which is at hand */
	PYTHON_COPY,
	PYTHON_READ, /* into an event, and not among the copies */
	PYTHON_SEARCH,
	PYTHON_DESCRIBE,
	PYTHON_SHOW,
	PYTHON_APPEND,
	PYTHON_STOP,
};

/* A field of the fetched object. What could not be read is zeros. */
#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static __always_inline const uint8_t *fetched_object(const struct python_memory *memory)
{
	const uint8_t *object = copies_of(memory) + memory->found_at % PYTHON_COPIES_BYTES;

	PIN(object); /* or each field's address is worked out anew */
	return object;
}

/* At most PYTHON_OBJECT_LIMIT_BYTES. */
static __always_inline enum python_task want(struct python_walk *walk, enum python_stage stage,
					     uint64_t runtime_address, uint32_t size_bytes)
{
	walk->stage = stage;
	walk->memory.wanted_address = runtime_address;
	walk->memory.wanted_bytes = size_bytes;
	return PYTHON_FETCH;
}

static __always_inline void forget_copies(struct python_memory *memory)
{
	memory->round++;
	memory->copies_used = 0;
}

static __always_inline struct python_page *wanted_page(struct python_memory *memory)
{
	uint64_t number = memory->wanted_address / PYTHON_PAGE_BYTES;
	struct python_page *page =
		&memory->pages[(number ^ number / PYTHON_PAGE_SLOTS) % PYTHON_PAGE_SLOTS];

	PIN(page);
	return page;
}

/* Whether the wanted object is among the copies already. */
static __always_inline bool find_wanted(struct python_memory *memory)
{
	struct python_page *page = wanted_page(memory);
	uint64_t offset = memory->wanted_address - page->from_address;

	if (page->round != memory->round || offset > page->size_bytes ||
	    offset + memory->wanted_bytes > page->size_bytes)
		return false;
	page->is_crowded = true;
	memory->found_at = page->copy_at + offset;
	memory->found_bytes = page->size_bytes - offset;
	return true;
}

/* Only wanted bytes are read beyond the page, so a read fails only if some of those are absent. */
static __always_inline void plan_read(struct python_memory *memory)
{
	struct python_page *page = wanted_page(memory);
	uint64_t address = memory->wanted_address, skipped = address % PYTHON_PAGE_BYTES;
	uint64_t size = PYTHON_PAGE_BYTES - skipped;
	bool is_known = (page->from_address ^ address) < PYTHON_PAGE_BYTES;
	bool is_again = is_known && page->round == memory->round;

	if (!is_again && !(is_known && page->is_crowded)) {
		size = at_most(size, PYTHON_OBJECT_LIMIT_BYTES);
		skipped = 0;
	}
	if (size < memory->wanted_bytes)
		size = memory->wanted_bytes;
	if (memory->copies_used > PYTHON_COPIES_BYTES - 2 * PYTHON_PAGE_BYTES)
		forget_copies(memory);
	*page = (struct python_page){ address - skipped, memory->round, memory->copies_used,
				      skipped + size, is_again };
	memory->found_at = page->copy_at + skipped;
	memory->found_bytes = size;
	memory->read_address = page->from_address;
	memory->read_bytes = page->size_bytes;
	memory->read_to = page->copy_at;
	memory->copies_used += (page->size_bytes + 7) & ~7U;
}

/* The only part of the walk that depends on whose memory it is. */
static __always_inline void do_python_read(struct scratch *slot, struct task_struct *other)
{
	struct python_memory *memory = &walk_of(slot)->memory;
	uint64_t size = memory->read_bytes, to = memory->read_to;

	PIN(size);
	PIN(to);
	if (!size || size > PYTHON_LINES_LIMIT_BYTES ||
	    to > SCRATCH_SLOT_BYTES(settings.block_limit_bytes) - PYTHON_LINES_LIMIT_BYTES)
		return;
	PIN(to); /* or the sum may be formed before the check */
	memory->read_bytes = 0;
	memory->got_bytes = size;
	if (read_user(other, copies_of(memory) + to, size, memory->read_address)) {
		memory->got_bytes = 0;
		memory->round++; /* the object's neighbours have become zeros too */
	}
}
