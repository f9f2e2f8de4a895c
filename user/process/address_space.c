#include "process/address_space.h"

#include <sys/param.h>

enum {
	PIECE_LIMIT = 3
};

void address_space_deinit(struct address_space *space)
{
	free(space->room);
}

static void make_room(struct address_space *space)
{
	size_t before = space->room ? space->items - space->room : 0;

	if (before >= PIECE_LIMIT && space->capacity - before - space->count >= PIECE_LIMIT)
		return;
	struct code_region *old_room = space->room;
	size_t margin = space->count / 2 + 2 * PIECE_LIMIT;

	space->capacity = space->count + 2 * margin;
	space->room = xreallocarray(NULL, space->capacity, sizeof(*space->room));
	if (space->count)
		memcpy(space->room + margin, space->items, space->count * sizeof(*space->items));
	space->items = space->room + margin;
	free(old_room);
}

/* Replaces the regions from `first` to before `past`, moving whichever side is shorter. */
static void splice(struct address_space *space, size_t first, size_t past,
		   const struct code_region *pieces, size_t count)
{
	ptrdiff_t growth = (ptrdiff_t)(count - (past - first));

	make_room(space);
	if (first < space->count - past)
		space->items =
			memmove(space->items - growth, space->items, first * sizeof(*pieces));
	else
		memmove(space->items + past + growth, space->items + past,
			(space->count - past) * sizeof(*pieces));
	memcpy(space->items + first, pieces, count * sizeof(*pieces));
	space->count += growth;
}

void address_space_map(struct address_space *space, struct code_region region)
{
	if (region.start >= region.end)
		return;
	size_t first = PARTITION_POINT(i, space->count, space->items[i].end <= region.start);
	size_t past = PARTITION_POINT(i, space->count, space->items[i].start < region.end);
	struct code_region pieces[PIECE_LIMIT];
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
	splice(space, first, past, pieces, count);
}

void address_space_add_common(struct address_space *space, const struct address_space *one,
			      const struct address_space *other)
{
	for (size_t i = 0, j = 0; i < one->count && j < other->count;) {
		struct code_region a = one->items[i], b = other->items[j];

		*(a.end < b.end ? &i : &j) += 1;
		a.start = MAX(a.start, b.start);
		a.end = MIN(a.end, b.end);
		if (a.module == b.module && a.bias == b.bias)
			address_space_map(space, a);
	}
}
