#include "runtime/jit/counter.h"

#include <math.h>

#include "base/clock.h"

#define REACH_NS 0x1p61

enum {
	ATTEMPTS = 3
};

static uint64_t read_ticks(void)
{
#ifdef __aarch64__
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return __builtin_ia32_rdtsc();
#endif
}

struct counter_reading counter_read(void)
{
	struct counter_reading best = { 0 };
	uint64_t least = UINT64_MAX;

	/* The thread may be interrupted between the two. */
	for (int i = 0; i < ATTEMPTS; i++) {
		uint64_t before = read_ticks();
		int64_t time_ns = clock_ns(CLOCK_MONOTONIC);
		uint64_t taken = read_ticks() - before;

		if (taken < least) {
			least = taken;
			best = (struct counter_reading){ before + taken / 2, time_ns };
		}
	}
	return best;
}

int64_t counter_time_ns(struct counter_reading early, struct counter_reading late, uint64_t ticks)
{
	double ns_per_tick =
		(double)(late.time_ns - early.time_ns) / (double)(late.ticks - early.ticks ?: 1);
	double since_ns = (double)(int64_t)(ticks - early.ticks) * ns_per_tick;

	return early.time_ns + (int64_t)fmin(fmax(since_ns, -REACH_NS), REACH_NS);
}
