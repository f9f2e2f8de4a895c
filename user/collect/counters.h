/* Each process's resident memory and CPU use over time, from the figures that samples carry. */
#pragma once

#include "collect/state.h"

#define LIVE_COUNTER_INIT ((struct live_counter){ .row = NO_INDEX })

void counters_add_cpu(struct collector *collector, struct process *process, int64_t time_ns,
		      int64_t used_ns);
void counters_set_memory(struct collector *collector, struct process *process, int64_t time_ns,
			 int64_t resident_pages);
/* Writes the last levels, as the process's row is finished. */
void counters_finish(struct collector *collector, struct process *process);
