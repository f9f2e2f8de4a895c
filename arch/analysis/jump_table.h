/* Jump tables: how many entries one has, and where they lead. */
#pragma once

#include "analysis/code.h"
#include "analysis/state.h"

enum {
	TABLE_TARGET_LIMIT = 128
};

/* A computed target further away is another function, or is not what it seems. */
bool jump_is_within_reach(uint64_t from, uint64_t to);

/*
 * How many values an index can have after it was compared with `number`: `sizes[1]` if the branch
 * is taken, else `sizes[0]`. Leaves alone the side that sets no bound.
 */
void jump_table_sizes(enum condition condition, uint64_t number, uint32_t sizes[2]);

/*
 * The distinct targets of a jump to `base` plus `entry`, which may be NULL or no table's entry.
 * With no `size`, neighbouring data cannot be told from the table, and the only target that can
 * be trusted is `next_block`, if an entry names it.
 */
size_t jump_table_targets(const struct code *code, const struct memory_read *entry, uint64_t base,
			  uint32_t size, uint64_t next_block, uint64_t targets[TABLE_TARGET_LIMIT]);
