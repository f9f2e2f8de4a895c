/* The address ranges that an entry covers, without those of code that the linker discarded. */
#pragma once

#include "symbol/dwarf/unit.h"

struct dw_range {
	uint64_t start, end;
};

struct dw_range_vec VEC_OF(struct dw_range);

/* Replaces the contents of `ranges`. A function's first range is the one with its entry point. */
void dw_entry_ranges(const struct dw_entry *entry, struct dw_range_vec *ranges);

/* Linkers point discarded code at or near 0, or at the last two addresses. */
static inline bool dw_is_live_address(const struct dw_file *file, uint64_t address)
{
	uint64_t last = file->object->is_64_bit ? UINT64_MAX : UINT32_MAX;

	return address >= file->context->code_start_address && address < last - 1;
}

/* Runs the statement that follows for each index of the ascending `addresses` in the range. */
#define dw_for_each_in_range(index, addresses, count, range)                              \
	for (size_t(index) = PARTITION_POINT(i_, count, (addresses)[i_] < (range).start); \
	     (index) < (count) && (addresses)[index] < (range).end; (index)++)
