/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * How waits are recorded when that goes on for weeks: all are thinned, to about as many as there
 * are samples of CPU time.
 *
 * A server's idle threads do nearly all of its waiting, and would leave the working ones a sample
 * every few seconds. So the two have a quantum each.
 */
#pragma once

#include "core/capture.h"

enum {
	/* The parts of a CPU's time for all captures, and for those of threads that switch fast. */
	SPARING_COST_DIVISOR = 128,
	SPARING_DRAW_DIVISOR = 512,
	/* A thread is working if the clock ticked in it within this many intervals. */
	WORKING_INTERVALS = 100,
	IDLE_THRIFT = 4, /* the others get this many times fewer samples */
	GAPS_IN_MEAN = 128,
	SITE_MEMORY_NS = 1000 * NS_PER_MS,
};

/* For this long after a long wait, a thread has all its stacks stashed that the budget allows. */
#define WATCH_NS (10000ULL * NS_PER_MS)

enum budget_key {
	BUDGET_MAIN,
	BUDGET_OF_IDLE_THREADS, /* only its quantum is used */
	BUDGET_COUNT
};

static __always_inline enum budget_key quantum_key(const struct task_state *state)
{
	return settings.spares_waits && state->wait.begin_ns - state->tick_ns >
						WORKING_INTERVALS * status.interval_ns
		       ? BUDGET_OF_IDLE_THREADS
		       : BUDGET_MAIN;
}

/*
 * Whether the current thread has not lately blocked at this depth of its stack. An event loop waits
 * in one place thousands of times a second, and the wait that matters is the one somewhere else.
 */
static __always_inline bool blocks_at_new_site(struct task_struct *task, struct task_state *state,
					       uint64_t now_ns)
{
	uint64_t bit = 1ULL << (user_stack_pointer(task) * 0x9e3779b97f4a7c15 >> 58);

	if (now_ns - state->sites_since_ns > SITE_MEMORY_NS) {
		state->sites_since_ns = now_ns;
		state->wait_sites = 0;
	}
	bool is_new = !(state->wait_sites & bit);

	state->wait_sites |= bit;
	return is_new;
}

/* Switches come in bursts. Draws by the last gap alone would give a few waits huge weights. */
static __always_inline uint64_t mean_gap_ns(struct switch_budget *budget, uint64_t gap_ns)
{
	budget->gap_sum_ns += at_most(gap_ns, NS_PER_MS) - budget->gap_sum_ns / GAPS_IN_MEAN;
	return budget->gap_sum_ns / GAPS_IN_MEAN + 1;
}

/*
 * A debt at random, within half a quantum of 0. One that was carried over from an idle time would
 * be charged to the next wait's stack, and a brief process would never pay its own.
 */
static __always_inline int64_t random_debt_ns(uint64_t quantum)
{
	return (int64_t)(quantum / 2 - 1 - (bpf_get_prandom_u32() * (quantum >> 14) >> 18));
}
