/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Keeping the stack with which a wait began until it ends, when its length is known. */
#pragma once

#include "core/shared.h"

/* One circular buffer, in which a thread keeps its place until others have gone halfway round. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, 1); /* until user space wants waits */
} stash SEC(".maps");

static uint64_t stash_end CORE_VARIABLE;

static __always_inline uint8_t *stash_of(const struct task_state *state)
{
	uint8_t *bytes = only_value(&stash);

	return bytes ? bytes + (state->stash_position & (settings.stash_bytes - 1)) : NULL;
}

static __always_inline void put_in_stash(struct task_state *state, const struct scratch *slot)
{
	uint64_t size = sizeof(slot->event) + slot->event.block_bytes;

	if (size > state->stash_capacity ||
	    stash_end - state->stash_position > settings.stash_bytes / 2) {
		if (size > STASH_LIMIT_BYTES)
			return;
		state->stash_capacity = (size + 255) & ~255ULL;
		state->stash_position = __sync_fetch_and_add(&stash_end, state->stash_capacity);
	}
	uint8_t *place = stash_of(state);

	PIN(size);
	if (place && size <= STASH_LIMIT_BYTES && !bpf_probe_read_kernel(place, size, &slot->event))
		state->stash_size = size;
}

static __always_inline bool take_from_stash(const struct task_state *state, struct scratch *slot)
{
	const uint8_t *place = stash_of(state);
	uint64_t size = state->stash_size;

	PIN(size);
	return place && size && size <= STASH_LIMIT_BYTES &&
	       !bpf_probe_read_kernel(&slot->event, size, place) &&
	       stash_end - state->stash_position <= settings.stash_bytes - STASH_LIMIT_BYTES;
}
