/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Fetching the interpreter's objects in few reads.
 *
 * A read of user memory costs about as much for 8 bytes as for 2 KB, and frames, code objects and
 * names each lie in clusters. So the first read in a page takes all of it that the last capture
 * used, and a second takes the whole page. Only those bounds outlive a capture, never the bytes: a
 * function that is freed often passes all of its addresses on to the next.
 */
#pragma once

#include "copy.h"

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

static __always_inline uint8_t *copies_of(const struct python_memory *memory)
{
	return (uint8_t *)memory - offsetof(struct scratch, python.memory) -
	       PYTHON_COPIES_ROOM_BYTES;
}

static __always_inline const uint8_t *fetched_object(const struct python_memory *memory)
{
	return copies_of(memory) + memory->found_at % PYTHON_COPIES_BYTES;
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

/* These two have no branch for the verifier to follow. */
static __always_inline int64_t lesser(int64_t a, int64_t b)
{
	int64_t difference = a - b, sign = difference >> 63;

	PIN(sign);
	return b + (difference & sign);
}

static __always_inline int64_t greater(int64_t a, int64_t b)
{
	return a + b - lesser(a, b);
}

/* Only wanted bytes are read beyond the page, so a read fails only if they are absent. */
static __always_inline void plan_read(struct python_memory *memory, struct python_page *page,
				      int64_t from, int64_t to)
{
	uint64_t page_address = memory->wanted_address - from;
	int64_t ahead = from + PYTHON_OBJECT_LIMIT_BYTES;

	if (page->runtime_address == page_address && page->round == memory->round) {
		page->from = 0;
		ahead = PYTHON_PAGE_BYTES;
	} else {
		page->from = from;
		if (page->runtime_address == page_address) {
			page->from = lesser(from, page->used_from);
			ahead = greater(ahead, page->used_to);
		}
		page->used_from = from;
		page->used_to = to;
	}
	if (memory->copies_used > PYTHON_COPIES_BYTES - 2 * PYTHON_PAGE_BYTES)
		forget_copies(memory);
	page->runtime_address = page_address;
	page->round = memory->round;
	page->to = greater(to, lesser(ahead, PYTHON_PAGE_BYTES));
	page->origin = memory->copies_used - page->from;
	memory->read_address = page_address + page->from;
	memory->read_bytes = page->to - page->from;
	memory->read_to = memory->copies_used;
	memory->copies_used += (memory->read_bytes + 7) & ~7U;
}

/* Finds the wanted object among the copies, or says what to read for it to be there. */
static __always_inline void fetch(struct python_memory *memory)
{
	uint64_t number = memory->wanted_address / PYTHON_PAGE_BYTES;
	struct python_page *page = &memory->pages[mix(0, number) % PYTHON_PAGE_SLOTS];
	int64_t from = memory->wanted_address % PYTHON_PAGE_BYTES, to = from + memory->wanted_bytes;
	uint64_t differs = (page->runtime_address ^ number * PYTHON_PAGE_BYTES) |
			   (page->round ^ memory->round) |
			   (uint64_t)((from - page->from) | (page->to - to)) >> 63;

	PIN(differs);
	memory->read_bytes = 0;
	if (differs)
		plan_read(memory, page, from, to);
	__asm__ volatile("" ::: "memory"); /* both paths go on from the same registers */
	page->used_from = lesser(from, page->used_from);
	page->used_to = greater(to, page->used_to);
	memory->found_at = page->origin + from;
	memory->found_bytes = page->to - from;
}

/* The only part of the walk that depends on whose memory it is. */
static __always_inline void do_python_read(struct scratch *slot, struct task_struct *other)
{
	struct python_memory *memory = &slot->python.memory;
	uint64_t size = memory->read_bytes, to = memory->read_to;

	PIN(size);
	PIN(to);
	if (!size || size > PYTHON_LINES_LIMIT_BYTES ||
	    to > SCRATCH_SLOT_BYTES(settings.block_limit_bytes) - PYTHON_LINES_LIMIT_BYTES)
		return;
	PIN(to); /* or the sum may be formed before the check */
	memory->read_failed = read_user(other, copies_of(memory) + to, size, memory->read_address);
}
