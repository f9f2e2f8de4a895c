/* How far each process's memory has risen above its lowest level of a period. */
#pragma once

#include "base/table.h"

struct growth {
	int64_t period_ns;
	struct table processes;
	int64_t slice; /* the part of the period in which the open round began */
	uint64_t round;
};

void growth_init(struct growth *growth, int64_t period_ns);
void growth_deinit(struct growth *growth);
/* Begins a round of notes, and forgets the processes that the last one did not have. */
void growth_begin_round(struct growth *growth, int64_t now_ns);
/* Yields the rise, which is 0 for a process that is new. */
uint64_t growth_note(struct growth *growth, uint32_t pid, uint64_t level_bytes);
