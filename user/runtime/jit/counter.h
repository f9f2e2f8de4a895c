/* The processor's own counter (x86's TSC), by which a jitdump may tell the time. */
#pragma once

#include <stdint.h>

/* The counter and our monotonic clock at one moment. Two such tell the counter's rate. */
struct counter_reading {
	uint64_t ticks;
	int64_t time_ns;
};

struct counter_reading counter_read(void);
/* When the counter stood at `ticks`, on the same clock. */
int64_t counter_time_ns(struct counter_reading early, struct counter_reading late, uint64_t ticks);
