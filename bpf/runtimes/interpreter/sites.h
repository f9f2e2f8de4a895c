/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Remembering what a frame turned out to be, so that the next one like it takes no further reads.
 *
 * A site's key is a hash of the addresses in the frame, and of an *epoch*: something that changes
 * before the runtime can give those addresses to another function. All CPUs share the slots without
 * a lock, so each has a check that covers its key and its contents.
 */
#pragma once

#include "runtimes/interpreter/function.h"

enum {
	KNOWN_SITE_SLOTS = 8 << 10
};

struct known_site {
	uint64_t check, function_id, position;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_SITE_SLOTS);
	__type(key, uint32_t);
	__type(value, struct known_site);
} known_sites SEC(".maps");

/* 0, which is no key, if there is no epoch. */
static __always_inline uint64_t site_key(uint64_t epoch, uint64_t first, uint64_t second)
{
	return epoch ? mix(mix(epoch, first), second) : 0;
}

static __always_inline volatile struct known_site *site_slot(uint64_t key)
{
	uint32_t slot = key % KNOWN_SITE_SLOTS;

	return key ? bpf_map_lookup_elem(&known_sites, &slot) : NULL;
}

/* Sets the frame's function and position, if the site is known and user space has its names. */
static __always_inline bool recall_site(uint64_t key, struct interpreted_frame *frame)
{
	const volatile struct known_site *site = site_slot(key);

	if (!site)
		return false;
	uint64_t function_id = site->function_id, position = site->position;

	if (site->check != mix(key ^ position, function_id) || !is_described(function_id))
		return false;
	frame->function_id = function_id;
	frame->position = position;
	return true;
}

static __always_inline void remember_site(uint64_t key, const struct interpreted_frame *frame)
{
	volatile struct known_site *site = site_slot(key);

	if (!site)
		return;
	site->function_id = frame->function_id;
	site->position = frame->position;
	site->check = mix(key ^ frame->position, frame->function_id);
}
