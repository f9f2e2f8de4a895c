#include "report/trails.h"

static struct trail trail_after(const struct tally *tally, const struct origins *origins,
				struct trail trail, uint32_t stack)
{
	uint32_t function = tally->function_of_stack[stack];
	uint8_t category = tally->category_of_stack[stack];
	struct func_origin next = origin_of_stack(origins, tally->profile, stack);

	if (category == CATEGORY_IDLE || category == CATEGORY_LABEL || tally->is_notice[function])
		return trail;
	if (trail.place == NO_INDEX) {
		if (next.origin != ORIGIN_SYSTEM)
			return (struct trail){ stack, NO_INDEX, next };
		/* A kernel thread has no function of its own: its last before the scheduler's. */
		return next.is_scheduler ? trail : (struct trail){ NO_INDEX, stack };
	}
	/* What a script calls is not the interpreter that makes the call, nor a mere address. */
	if (trail.origin.is_script && (next.is_interpreter || next.is_unnamed))
		return trail;
	if (next.origin >= trail.origin.origin)
		return (struct trail){ stack, NO_INDEX, next };
	return (struct trail){ trail.place, trail.call == NO_INDEX ? stack : trail.call,
			       trail.origin };
}

struct trail *find_trails(const struct tally *tally, const struct origins *origins)
{
	const struct profile *profile = tally->profile;
	struct trail *trails = xcalloc(profile->stacks.count, sizeof(*trails));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		trails[stack] = trail_after(
			tally, origins,
			parent == NO_INDEX ? (struct trail){ NO_INDEX, NO_INDEX } : trails[parent],
			stack);
	}
	return trails;
}

bool is_for_cpu(const struct tally *tally, uint32_t reason)
{
	return strcmp(tally_function_name(tally, reason), FRAME_WAITING_FOR_CPU) == 0;
}

void end_waits_at_their_places(struct tally *tally, const struct origins *origins)
{
	AUTO_FREE struct trail *trails = find_trails(tally, origins);

	tally->end_of_wait = xcalloc(tally->profile->stacks.count, sizeof(uint32_t));
	for (uint32_t stack = 0; stack < tally->profile->stacks.count; stack++) {
		uint32_t place =
			trails[stack].place == NO_INDEX ? trails[stack].call : trails[stack].place;
		bool stays =
			place == NO_INDEX || is_for_cpu(tally, tally->function_of_stack[stack]);

		tally->end_of_wait[stack] = stays ? stack : place;
	}
}
