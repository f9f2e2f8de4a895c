/*
 * Every wait ends in the same few functions of a library and the scheduler, which tell nothing. So
 * a stack is known by the last function of its highest origin, and by what that one called.
 */
#pragma once

#include "report/origins.h"

/* Two stacks, of which each may be none. */
struct trail {
	uint32_t place, call;
	struct func_origin origin; /* of the place */
};

/* By stack, for the caller to free. */
struct trail *find_trails(const struct tally *tally, const struct origins *origins);
/* Whether a wait's last function says that it was for a CPU. Where that happens is chance. */
bool is_for_cpu(const struct tally *tally, uint32_t reason);
/* From the next tally_recount() on, a wait is the self time of its place. */
void end_waits_at_their_places(struct tally *tally, const struct origins *origins);
