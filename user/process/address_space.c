#include "process/address_space.h"

void address_space_map(struct address_space *space, struct code_region region)
{
	if (region.start >= region.end)
		return;
	size_t first = PARTITION_POINT(i, space->count, space->items[i].end <= region.start);
	size_t past = PARTITION_POINT(i, space->count, space->items[i].start < region.end);
	struct code_region pieces[3];
	size_t count = 0;

	if (first < past && space->items[first].start < region.start) {
		pieces[count] = space->items[first];
		pieces[count++].end = region.start;
	}
	pieces[count++] = region;
	if (first < past && space->items[past - 1].end > region.end) {
		pieces[count] = space->items[past - 1];
		pieces[count++].start = region.end;
	}
	vec_splice(space, first, past - first, count);
	memcpy(space->items + first, pieces, count * sizeof(*pieces));
}
