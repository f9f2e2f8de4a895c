/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Choosing which of an event's hits get a stack, within a budget and without bias.
 *
 * Hits are cut into strata, and one hit of each, at random, stands for all. So totals are right to
 * within a stratum, and no pattern in the program can keep step with the choice. Strata grow as the
 * budget is overdrawn, and shrink as it recovers. It is charged as a stratum ends, not when a hit
 * is chosen, so the size never depends on the choice.
 */
#pragma once

#include "abi/counter.h"
#include "core/cost.h"

enum {
	/* Every hit is taken until the budget is this far ahead. Then each further step halves
	 * them. */
	THINNING_BURST_NS = 1000 * NS_PER_MS,
	THINNING_STEP_NS = 250 * NS_PER_MS,
	THINNING_SHIFT_LIMIT = 24,
};

/*
 * How many hits this one stands for; 0 for most. The budget is one in each `gap_ns`. It is a global
 * function, so that the verifier does not follow each way through it on into the capture.
 */
__weak __noinline uint64_t draw_weight(struct thinning *thinning, uint64_t now_ns, uint64_t gap_ns)
{
	if (!thinning)
		return 0;
	uint64_t shift = thinning->pressure_shift, chosen_count = 1;

	if (!can_spend(thinning->due_ns, now_ns, THINNING_BURST_NS))
		shift += 1 + (thinning->due_ns - now_ns - THINNING_BURST_NS) / THINNING_STEP_NS;
	shift = at_most(shift, THINNING_SHIFT_LIMIT);
	if (shift) {
		uint64_t from = thinning->position, to = from + (1ULL << 32 >> shift);

		chosen_count = from <= thinning->chosen && thinning->chosen < to;
		thinning->position = to;
		if (!(to >> 32))
			return chosen_count << shift;
		thinning->chosen = bpf_get_prandom_u32();
		chosen_count += thinning->chosen < thinning->position;
	}
	uint64_t cost_ns = (uint64_t)thinning->capture_cost_ns * SAMPLE_COST_DIVISOR;

	spend(&thinning->due_ns, now_ns,
	      at_most(cost_ns > gap_ns ? cost_ns : gap_ns, THINNING_STEP_NS / 4));
	thinning->pressure_shift = pressure_shift();
	return chosen_count << shift;
}

static __always_inline void note_capture(struct thinning *thinning, uint64_t begin_ns)
{
	learn_cost(&thinning->capture_cost_ns, bpf_ktime_get_ns() - begin_ns);
}
