/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Sending a function's names the first time that it is seen. They are read here, while a frame
 * keeps them alive: by the time that user space could look, the process may be gone, or another
 * function may have the address. The event is built where the stack's next block will be.
 */
#pragma once

#include "runtimes/interpreter/memory.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct sent_functions);
} sent_functions SEC(".maps");

static __always_inline uint32_t *sent_mark(uint64_t function_id)
{
	struct sent_functions *sent = only_value(&sent_functions);

	return sent ? &sent->marks[function_id % SENT_FUNCTION_SLOTS] : NULL;
}

static __always_inline bool is_described(uint64_t function_id)
{
	const uint32_t *mark = sent_mark(function_id);

	return !mark || *mark == function_id >> 32;
}

static __always_inline void begin_description(struct walk *walk)
{
	walk->part_count = walk->described_bytes = 0;
}

/* The walk goes on at `stage`, which must call end_part(). A part above its limit is left empty. */
static __always_inline enum walk_task read_part(struct walk *walk, uint32_t stage,
						uint64_t runtime_address, uint64_t size_bytes,
						uint64_t limit_bytes)
{
	struct walk_memory *memory = &walk->memory;
	uint64_t room = FUNCTION_LIMIT_BYTES - walk->described_bytes;

	walk->stage = stage;
	memory->read_address = runtime_address;
	memory->got_bytes = 0;
	memory->wanted_bytes = memory->read_bytes =
		size_bytes <= at_most(limit_bytes, room) ? size_bytes : 0;
	memory->read_to = RUNTIME_ROOM_BYTES + offsetof(struct scratch, blocks) +
			  slot_of(walk)->event.block_bytes + sizeof(struct function_event) +
			  walk->described_bytes;
	return WALK_READ;
}

/* Returns how many parts there are now. */
static __always_inline uint32_t end_part(struct walk *walk)
{
	struct function_event *event = (struct function_event *)next_block(slot_of(walk));
	const struct walk_memory *memory = &walk->memory;
	uint32_t part = walk->part_count % FUNCTION_PART_LIMIT;

	if (event) {
		if (!walk->part_count)
			__builtin_memset(event->part_bytes, 0, sizeof(event->part_bytes));
		event->part_bytes[part] = memory->wanted_bytes;
		event->absent_parts[part] = memory->got_bytes ? 0 : memory->read_address;
	}
	walk->described_bytes += memory->wanted_bytes;
	return ++walk->part_count;
}

static __always_inline void send_description(struct walk *walk, uint64_t function_id,
					     uint64_t first_fact, uint64_t second_fact)
{
	struct function_event *event = (struct function_event *)next_block(slot_of(walk));

	if (!event)
		return;
	event->header = (struct event){ .pid = walk->pid, .kind = EVENT_RUNTIME };
	event->function_id = function_id;
	event->facts[0] = first_fact;
	event->facts[1] = second_fact;
	uint32_t *mark = sent_mark(function_id);
	uint64_t used = walk->described_bytes;

	PIN(used);
	if (mark && used <= FUNCTION_LIMIT_BYTES &&
	    send(event, sizeof(*event) + used, PRIORITY_SAMPLE, false))
		*mark = function_id >> 32;
}
