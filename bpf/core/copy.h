/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending a range of user memory to a stack event, as one block for each run of present pages. */
#pragma once

#include "core/send.h"

struct copier {
	struct scratch *scratch;
	/* In a sleepable program, the task to read from. Otherwise NULL, for the current one. */
	struct task_struct *other_task;
};

/* The place for the next block, with BULK_COPY_BYTES of room after it, or NULL at the limit. */
static __always_inline struct block *next_block(struct scratch *slot)
{
	uint64_t used = slot->event.block_bytes;

	PIN(used);
	if (used >= settings.block_limit_bytes)
		return NULL;
	PIN(used); /* or the sum may be formed before the check, from an unbounded value */
	return (struct block *)(slot->blocks + used);
}

/* For a moment's use. On Linux 6.1, a hook and all that it calls share 512 bytes of stack. */
static __always_inline void *spare_room(struct scratch *slot)
{
	return next_block(slot);
}

static __always_inline void close_block(struct scratch *slot, struct block *block,
					enum block_kind kind, uint64_t runtime_address,
					uint32_t size_bytes)
{
	*block = (struct block){ runtime_address, size_bytes, kind };
	slot->event.block_bytes += sizeof(*block) + size_bytes;
}

static __always_inline long read_user(struct task_struct *other_task, void *out, uint32_t size,
				      uint64_t address)
{
	if (other_task)
		return bpf_copy_from_user_task(out, size, (void *)address, other_task, 0);
	return bpf_probe_read_user(out, size, (void *)address);
}

/* 0 if it cannot be read. */
static __always_inline uint64_t read_user_word(struct task_struct *other_task, uint64_t address)
{
	uint64_t word = 0;

	read_user(other_task, &word, sizeof(word), address);
	return word;
}

/* Copies the next `size` bytes of the range, adding them to the open block if there is one. */
static __always_inline bool copy_next(struct scratch *slot, struct task_struct *other_task,
				      uint64_t size)
{
	struct copy_state *copy = &slot->copy;
	struct block *block = next_block(slot);
	uint64_t open = copy->open_block - 1ULL;

	PIN(size);
	PIN(open);
	if (!block || size > BULK_COPY_BYTES)
		return false;
	if (open < settings.block_limit_bytes) {
		if (read_user(other_task, block, size, copy->from))
			return false;
		((struct block *)(slot->blocks + open))->size_bytes += size;
		slot->event.block_bytes += size;
	} else {
		if (read_user(other_task, block + 1, size, copy->from))
			return false;
		copy->open_block = slot->event.block_bytes + 1;
		close_block(slot, block, BLOCK_USER_STACK, copy->from, size);
	}
	copy->from += size;
	return true;
}

static __always_inline uint64_t at_most(uint64_t value, uint64_t limit)
{
	return value < limit ? value : limit;
}

/* Passes an absent page, or all of the known hole that it is in. Notes the longest hole. */
static __always_inline void pass_absence(struct copy_state *copy, uint64_t size)
{
	struct stack_hole *hole = &copy->hole;

	if (copy->open_block || !copy->absent_since)
		copy->absent_since = copy->from;
	copy->open_block = 0;
	copy->from =
		copy->from - hole->low < hole->high - hole->low ? hole->high : copy->from + size;
	if (copy->from - copy->absent_since > hole->high - hole->low)
		*hole = (struct stack_hole){ copy->absent_since, copy->from };
}

/* Takes big steps until one fails, and pages from then on. Returns 1 when it is done. */
static __always_inline long copy_step(struct scratch *slot, struct task_struct *other_task)
{
	struct copy_state *copy = &slot->copy;
	uint64_t page_left = COPY_STEP_BYTES - copy->from % COPY_STEP_BYTES;
	uint64_t size = at_most(copy->to - copy->from, copy->by_page ? page_left : BULK_COPY_BYTES);

	if (copy->from >= copy->to || slot->event.block_bytes >= settings.block_limit_bytes)
		return 1;
	if (copy_next(slot, other_task, size))
		return copy->from >= copy->to;
	if (!copy->by_page) {
		copy->by_page = true;
		return 0;
	}
	pass_absence(copy, size);
	return !copy->absences_left--;
}

static long copy_own_step(uint32_t index, struct copier *copier)
{
	return copy_step(copier->scratch, NULL);
}

static long copy_other_step(uint32_t index, struct copier *copier)
{
	return copier->other_task ? copy_step(copier->scratch, copier->other_task) : 1;
}

/* Each absent page costs a fault, so the copy ends after `absence_limit` of them. */
static __always_inline void copy_range_of(struct copier *copier, bool is_other, uint64_t from,
					  uint64_t to, uint32_t absence_limit)
{
	struct copy_state *copy = &copier->scratch->copy;
	uint32_t steps = settings.block_limit_bytes / COPY_STEP_BYTES + absence_limit + 3;

	copy->from = from & ~7ULL;
	copy->to = (to + 7) & ~7ULL;
	copy->open_block = 0;
	copy->absent_since = 0;
	copy->by_page = false;
	copy->absences_left = absence_limit;
	bpf_loop(steps, is_other ? copy_other_step : copy_own_step, copier, 0);
}

/* The usual case, at the least cost: a short range with no absent page. */
static __always_inline bool copy_at_once(struct scratch *slot, uint64_t from, uint64_t to)
{
	struct block *block = next_block(slot);
	uint64_t start = from & ~7ULL, size = (to - start + 7) & ~7ULL;

	PIN(size);
	if (!block || size > BULK_COPY_BYTES || read_user(NULL, block + 1, size, start))
		return false;
	close_block(slot, block, BLOCK_USER_STACK, start, size);
	return true;
}

/* In capture.bpf.c. */
int copy_current_range(uint32_t slot_index, uint64_t from, uint64_t to, uint32_t absence_limit);

static __always_inline void copy_range(struct copier *copier, bool is_other, uint64_t from,
				       uint64_t to, uint32_t absence_limit)
{
	if (is_other)
		copy_range_of(copier, true, from, to, absence_limit);
	else
		copy_current_range(copier->scratch->index, from, to, absence_limit);
}
