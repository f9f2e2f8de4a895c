#include "daemon/growth.h"

#include <sys/param.h>

enum {
	SLICE_COUNT = 8
};

struct grower {
	uint32_t pid;
	uint64_t round;
	int64_t slice;
	uint64_t lowest_bytes[SLICE_COUNT]; /* by slice, in a ring */
};

void growth_init(struct growth *growth, int64_t period_ns)
{
	*growth = (struct growth){ period_ns, TABLE_INIT(uint32_t, struct grower) };
}

void growth_deinit(struct growth *growth)
{
	table_deinit(&growth->processes);
}

void growth_begin_round(struct growth *growth, int64_t now_ns)
{
	for (uint32_t row = growth->processes.count; row-- > 0;)
		if (((struct grower *)table_row(&growth->processes, row))->round != growth->round)
			table_remove(&growth->processes, row);
	growth->round++;
	growth->slice = now_ns / (growth->period_ns / SLICE_COUNT);
}

uint64_t growth_note(struct growth *growth, uint32_t pid, uint64_t level_bytes)
{
	bool is_new;
	struct grower *grower = table_add(&growth->processes, &pid, &is_new);
	const int64_t new_slices = is_new ? SLICE_COUNT : growth->slice - grower->slice;
	uint64_t lowest_bytes = level_bytes;

	for (int64_t age = 0; age < SLICE_COUNT; age++) {
		uint64_t *slot =
			&grower->lowest_bytes[(uint64_t)(growth->slice - age) % SLICE_COUNT];

		if (age < new_slices || (!age && level_bytes < *slot))
			*slot = level_bytes;
		lowest_bytes = MIN(lowest_bytes, *slot);
	}
	grower->slice = growth->slice;
	grower->round = growth->round;
	return level_bytes - lowest_bytes;
}
