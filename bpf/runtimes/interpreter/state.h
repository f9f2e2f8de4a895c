/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The working state of a capture. It is not on the BPF stack, as loops need it, but in the room
 * before the scratch slot: copies of user memory at its start, and the walk at its end.
 */
#pragma once

#include "core/shared.h"
#include "runtimes/interpreter/abi.h"

enum {
	WALK_PAGE_BYTES = 4096,
	WALK_PAGE_SLOTS = 256,
	WALK_OBJECT_LIMIT_BYTES = 256, /* the most of one object that is looked at */
	WALK_COPIES_BYTES = 32 << 10,
	WALK_COPIES_ROOM_BYTES = WALK_COPIES_BYTES + 2 * WALK_OBJECT_LIMIT_BYTES,
	WALK_OWN_WORDS = 64,
	WALK_BEGIN = 0, /* the first stage; the others are the runtime's */
};

/* What remains to be done within a step. */
enum walk_task {
	WALK_FETCH,
	WALK_USE, /* the wanted object, which is at hand */
	WALK_COPY,
	WALK_READ, /* into an event, and not among the copies */
	WALK_STOP,
	/* These never leave a runtime's take_step(), which may use them to join its own paths. */
	WALK_SEARCH,
	WALK_DESCRIBE,
	WALK_SHOW,
	WALK_APPEND,
};

/* The copy of a page, or of a part of it. */
struct walk_page {
	uint64_t from_address;
	uint32_t round; /* the copy is good only in this one */
	uint16_t copy_at;
	uint16_t size_bytes;
	uint64_t is_crowded; /* more than one object has been wanted from it */
};

struct walk_memory {
	uint64_t wanted_address;
	uint32_t wanted_bytes;
	/* What the caller of a step must read before the next; nothing if the size is 0. */
	uint32_t read_bytes, read_to; /* an offset from the copies */
	uint32_t got_bytes;
	uint64_t read_address;
	uint32_t found_at, found_bytes; /* the wanted object, among the copies */
	uint32_t round, copies_used;
	struct walk_page pages[WALK_PAGE_SLOTS];
};

struct walk {
	struct interpreter_process process;
	uint64_t salt; /* keeps the function ids of processes apart */
	uint64_t thread_pointer;
	uint32_t pid;
	uint32_t stage; /* what the object that has just been fetched is */
	uint32_t frame_count;
	uint32_t part_count, described_bytes; /* of the function that is being described */
	uint64_t own[WALK_OWN_WORDS];	      /* the runtime's; it may find anything there */
	struct walk_memory memory;
};

_Static_assert(WALK_COPIES_ROOM_BYTES + sizeof(struct walk) <= RUNTIME_ROOM_BYTES,
	       "the copies would run into the walk");

static __always_inline struct walk *walk_of(struct scratch *slot)
{
	return (struct walk *)slot - 1;
}

static __always_inline struct scratch *slot_of(struct walk *walk)
{
	return (struct scratch *)(walk + 1);
}

static __always_inline uint8_t *copies_of(const struct walk_memory *memory)
{
	return (uint8_t *)memory - offsetof(struct walk, memory) + sizeof(struct walk) -
	       RUNTIME_ROOM_BYTES;
}
