/*
 * Putting the records of several rings, and the events made in user space, into batches in order of
 * cause and effect.
 *
 * Each record says when it was sent. A cause is in its ring before its effect is sent, and whatever
 * is ahead of it there was sent earlier still. So it is enough to take the oldest of the rings'
 * heads each time, and to stop at a horizon that was passed before any ring was looked at.
 */
#pragma once

#include "base/vec.h"
#include "kernel/ring.h"

union made_event {
	struct event header;
	struct mapping_event mapping; /* owns its path */
	struct loss_event loss;
};

/* It starts zeroed. */
struct merge {
	VEC(struct ring) rings;
	VEC(union made_event) made; /* to add to, between batches, in any order */
	size_t sorted_count, taken_count;
	VEC(struct record) batch;
};

/* Fills `batch`, which is bounded. Returns true if more may be left from before the horizon. */
bool merge_take_batch(struct merge *merge, uint64_t horizon_ns);
/* Ends the life of the batch's records. */
void merge_release(struct merge *merge);
void merge_deinit(struct merge *merge);
