#include "kernel/merge.h"

#include "base/clock.h"

enum {
	/* The kernel has no use of a batch's room until all of it is handled. */
	BATCH_RECORD_LIMIT = 1024,
	BATCH_SHARE_OF_RING = 8,
	/* A record is written in far less, unless its writer was preempted. */
	WRITING_NS = 100 * NS_PER_US,
};

static bool await_head(struct ring *ring)
{
	if (ring_peek(ring))
		return true;
	for (int64_t end_ns = clock_ns(CLOCK_MONOTONIC) + WRITING_NS; !ring_peek(ring);)
		if (clock_ns(CLOCK_MONOTONIC) > end_ns)
			return false;
	return true;
}

/* The ring with the oldest head, if that was sent by `*time_ns`, which it then replaces. */
static struct ring *oldest_ring(const struct merge *merge, uint64_t *time_ns)
{
	struct ring *oldest = NULL;

	vec_for_each(ring, &merge->rings) {
		if (ring->next.event && ring->next.event->sent_ns <= *time_ns - !!oldest) {
			oldest = ring;
			*time_ns = ring->next.event->sent_ns;
		}
	}
	return oldest;
}

static void sort_made_events(struct merge *merge)
{
	if (merge->sorted_count == merge->made.count && merge->taken_count < merge->made.count / 2)
		return;
	vec_splice(&merge->made, 0, merge->taken_count, 0);
	if (merge->sorted_count - merge->taken_count < merge->made.count)
		sort_by_leading_u64(merge->made.items, merge->made.count, sizeof(union made_event));
	merge->sorted_count = merge->made.count;
	merge->taken_count = 0;
}

bool merge_take_batch(struct merge *merge, uint64_t horizon_ns)
{
	sort_made_events(merge);
	/* A record that is still being written may hide the cause of any other. */
	vec_for_each(ring, &merge->rings)
		if (!await_head(ring))
			return false;
	while (merge->batch.count < BATCH_RECORD_LIMIT) {
		uint64_t time_ns = horizon_ns;
		struct ring *ring = oldest_ring(merge, &time_ns);
		const union made_event *made = merge->made.items + merge->taken_count;

		if (merge->taken_count < merge->made.count && made->header.time_ns <= time_ns) {
			vec_push(&merge->batch, (struct record){ &made->header, sizeof(*made) });
			merge->taken_count++;
			continue;
		}
		if (!ring)
			return false;
		vec_push(&merge->batch, ring_take(ring));
		if (ring_taken_bytes(ring) > ring->size_bytes / BATCH_SHARE_OF_RING ||
		    !ring_peek(ring))
			break;
	}
	return true;
}

static void free_path(const struct event *event)
{
	if (event->kind == EVENT_MAPPING)
		free((char *)((const struct mapping_event *)event)->mapping.path);
}

void merge_release(struct merge *merge)
{
	vec_for_each(record, &merge->batch)
		free_path(record->event);
	merge->batch.count = 0;
	vec_for_each(ring, &merge->rings)
		ring_release(ring);
}

void merge_deinit(struct merge *merge)
{
	for (size_t i = merge->taken_count; i < merge->made.count; i++)
		free_path(&merge->made.items[i].header);
	vec_for_each(ring, &merge->rings)
		ring_deinit(ring);
	vec_free(&merge->rings);
	vec_free(&merge->made);
	vec_free(&merge->batch);
	*merge = (struct merge){ 0 };
}
