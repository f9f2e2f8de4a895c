/*
 * The blocks that were sampled on processes' heaps, and the measures that follow from them.
 *
 * Each block is a sample of a hidden series, with the time and stack of its allocation, and with
 * its id for a value. So it is filtered, labelled and merged like any other sample. What was
 * retained depends on where the range ends, so that is worked out anew whenever that
 * moves.
 */
#pragma once

#include "profile/profile.h"

#define SERIES_ALLOCATED "allocated"
#define SERIES_ALLOCATIONS "allocations"
#define SERIES_RETAINED "retained"
#define SERIES_RETAINED_BLOCKS "retained-blocks"

/* The figures of the section "Quality". */
#define QUALITY_HEAP_CALLS "Probed calls to allocators"
#define QUALITY_HEAP_THINNED "Blocks passed over under pressure"
#define QUALITY_HEAP_LOST "Allocated bytes lost"
#define QUALITY_HEAP_UNTRACKED "Blocks too many to follow"
#define QUALITY_HEAP_LATE "Processes probed after their start"
#define QUALITY_HEAP_LATE_TIME "Time before their probes"
#define QUALITY_HEAP_MISSED "Processes never probed"

#define NEVER_FREED INT64_MAX

/* A row of `profile->blocks`. One of no weight only says that an earlier window's was freed. */
struct heap_block {
	uint64_t id; /* below 2^53 */
	int64_t freed_ns;
	uint64_t size_bytes, weight_bytes;
};

/* The most that a block will take beside the sampler's samples, with its slot in the table. */
#define SETTLED_BLOCK_BYTES (2 * sizeof(struct heap_block) + 2 * sizeof(struct profile_sample))

/* The hidden series; none if the heap was not recorded. */
uint32_t profile_block_series(const struct profile *profile);

/* Those that a sampler fills. */
struct heap_series {
	uint32_t blocks, allocated, allocations;
};

/* Finds or adds all the heap's series. False at the limit of series. */
bool profile_add_heap_series(struct profile *profile, struct heap_series *series);
/* Whether profile_settle_heap() makes this series' samples. */
bool profile_derives_series(const struct profile *profile, uint32_t series);

/* Adds what a row says to what is known of its block. */
void profile_note_block(struct profile *profile, struct heap_block block);
/* The block that a sample of the hidden series stands for, or NULL. */
const struct heap_block *profile_block(const struct profile *profile,
				       const struct profile_sample *sample);
/* How many blocks it stands for. Its id decides the rounding, so that sums have no bias. */
uint64_t heap_block_count(const struct heap_block *block);
/*
 * Ends each allocation's stack at the code that asked for it, so that this has it as its own. Once
 * only, after the stacks have been named.
 */
void profile_drop_allocator_frames(struct profile *profile);
/* Makes the retained samples agree with the blocks and the range, and drops unused blocks. */
void profile_settle_heap(struct profile *profile);
/* For adding pieces up: `sum` keeps only the live blocks, and the frees of older ones. */
void profile_carry_blocks(struct profile *sum, const struct profile *piece, int64_t shift_ns);
