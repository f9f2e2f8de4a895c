#include "analysis/paths.h"

#include <string.h>

void paths_forget_pending(struct paths *paths)
{
	paths->pending_count = 0;
	for (unsigned int i = 0; i < PENDING_LIMIT; i++)
		paths->order[i] = i;
}

void paths_forget_visits(struct paths *paths)
{
	paths->visit_count = 0;
	if (++paths->round)
		return;
	memset(paths->visits, 0, sizeof(paths->visits));
	paths->round = 1;
}

static void copy_path(struct path *to, const struct path *from)
{
	memcpy(to, from, offsetof(struct path, state));
	state_copy(&to->state, &from->state);
}

struct path *paths_add(struct paths *paths, const struct path *path, uint64_t address,
		       uint32_t more_doubt)
{
	uint16_t *order = paths->order;

	if (paths->pending_count == PENDING_LIMIT) {
		uint16_t dropped = order[0];

		memmove(order, order + 1, --paths->pending_count * sizeof(*order));
		order[paths->pending_count] = dropped;
	}

	uint32_t place = paths->pending_count++;
	uint16_t index = order[place];
	struct path *added = &paths->pool[index];

	copy_path(added, path);
	added->address = address;
	added->doubt += more_doubt;
	for (; place && paths->pool[order[place - 1]].doubt < added->doubt; place--)
		order[place] = order[place - 1];
	order[place] = index;
	return added;
}

bool paths_take(struct paths *paths, struct path *path)
{
	if (!paths->pending_count)
		return false;
	copy_path(path, &paths->pool[paths->order[--paths->pending_count]]);
	return true;
}

/* Each path that realigns the stack makes its own symbol, so all such count as one. */
static bool is_same_depth(struct value a, struct value b)
{
	return value_equal(a, b) ||
	       (a.symbol >= SYMBOL_FIRST_MOVE && b.symbol >= SYMBOL_FIRST_MOVE);
}

enum arrival paths_arrive(struct paths *paths, const struct path *path, struct value stack_pointer)
{
	uint32_t index = (path->address + path->context) * 0x9e3779b97f4a7c15ULL >> 40;
	unsigned int earlier = 0;

	for (;; index++) {
		struct visit *visit = &paths->visits[index % VISIT_LIMIT];

		if (visit->round != paths->round)
			break;
		if (visit->address != path->address || visit->context != path->context)
			continue;
		if (is_same_depth(visit->stack_pointer, stack_pointer))
			return ARRIVAL_KNOWN;
		if (visit->stack_pointer.symbol == stack_pointer.symbol &&
		    visit->last_call == path->last_call && !path->guess.is_made)
			return ARRIVAL_DRIFTED;
		earlier++;
	}
	if (earlier == 2 || paths->visit_count == VISIT_LIMIT / 4 * 3)
		return ARRIVAL_KNOWN;
	paths->visit_count++;
	paths->visits[index % VISIT_LIMIT] =
		(struct visit){ path->address, stack_pointer, paths->round, path->last_call,
				path->context };
	return ARRIVAL_NEW;
}
