/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The working state of a capture. It is not on the BPF stack, as loops need it, but in the room
 * before the scratch slot: copies of user memory at its start, and the walk at its end.
 */
#pragma once

#include "core/shared.h"
#include "runtimes/python/abi.h"

enum {
	PYTHON_PAGE_BYTES = 4096,
	PYTHON_PAGE_SLOTS = 256,
	PYTHON_PART_SLOTS = 4,		 /* a power of two */
	PYTHON_OBJECT_LIMIT_BYTES = 256, /* the most of one object that is looked at */
	PYTHON_COPIES_BYTES = 32 << 10,
	PYTHON_COPIES_ROOM_BYTES = PYTHON_COPIES_BYTES + 2 * PYTHON_OBJECT_LIMIT_BYTES,
};

/* The copy of a page, or of a part of it. */
struct python_page {
	uint64_t from_address;
	uint32_t round; /* the copy is good only in this one */
	uint16_t copy_at;
	uint16_t size_bytes;
	uint64_t is_crowded; /* more than one object has been wanted from it */
};

struct python_memory {
	uint64_t wanted_address;
	uint32_t wanted_bytes;
	/* What the caller of a step must read before the next; nothing if the size is 0. */
	uint32_t read_bytes, read_to; /* an offset from the copies */
	uint32_t got_bytes;
	uint64_t read_address;
	uint32_t found_at, found_bytes; /* the wanted object, among the copies */
	uint32_t round, copies_used;
	struct python_page pages[PYTHON_PAGE_SLOTS];
};

/* What is kept of the code object that was read last. */
struct python_code {
	uint64_t runtime_address, id, type;
	uint64_t parts[PYTHON_PART_SLOTS];
	int64_t unit_count;
	int32_t first_line, first_traceable;
	uint64_t file_address, file_hash; /* neighbouring frames often share it */
	uint32_t part, described_bytes;
};

struct python_walk {
	struct python_layout layout;
	uint32_t pid;
	uint32_t stage;
	uint32_t frame_count, searches_left;
	uint64_t salt; /* keeps the code ids of processes apart */
	uint64_t thread_pointer;
	/* Runtime addresses: of what is to be read next, and of what was. */
	uint64_t interpreter_link, interpreter, thread, outer_c_frame, frame;
	uint64_t own_thread, c_frame;
	/* The frame at hand. */
	uint64_t mark;
	int64_t offset;
	uint32_t owner, is_entry;
	struct python_frame shown;
	struct python_code code;
	struct python_memory memory;
};

_Static_assert(PYTHON_COPIES_ROOM_BYTES + sizeof(struct python_walk) <= RUNTIME_ROOM_BYTES,
	       "the copies would run into the walk");

static __always_inline struct python_walk *walk_of(struct scratch *slot)
{
	return (struct python_walk *)slot - 1;
}

static __always_inline uint8_t *copies_of(const struct python_memory *memory)
{
	return (uint8_t *)memory - offsetof(struct python_walk, memory) +
	       sizeof(struct python_walk) - RUNTIME_ROOM_BYTES;
}
