/* Merging rings into batches, with this file in the kernel's part. */
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "kernel/merge.h"
#include "support/test.h"

enum {
	RING_BYTES = 1 << 20,
	RING_COUNT = 4
};

static void add_rings(struct merge *merge)
{
	for (int i = 0; i < RING_COUNT; i++) {
		AUTO_CLOSE int fd = memfd_create("ring", 0);

		assert_int_equal(ftruncate(fd, 2 * getpagesize() + 2 * RING_BYTES), 0);
		struct ring *ring = vec_extend(&merge->rings, 1);

		assert_ok(ring_init(ring, fd, RING_BYTES));
		mprotect((void *)ring->producer, ring->page_bytes + RING_BYTES,
			 PROT_READ | PROT_WRITE);
	}
}

/* Returns the record's header word. Its own time is 0, like that of a backdated event. */
static uint32_t *send(struct ring *ring, uint64_t sent_ns, uint32_t size_bytes)
{
	uint64_t *producer = (uint64_t *)ring->producer;
	uint32_t *word = (uint32_t *)((char *)producer + ring->page_bytes + *producer);

	*word = size_bytes;
	*(struct event *)(word + 2) = (struct event){ .sent_ns = sent_ns };
	*producer += roundup(size_bytes + BPF_RINGBUF_HDR_SZ, 8);
	return word;
}

static void make_mapping(struct merge *merge, uint64_t time_ns)
{
	vec_extend(&merge->made, 1)->mapping = (struct mapping_event){
		{ .time_ns = time_ns, .kind = EVENT_MAPPING, .sent_ns = time_ns },
		{ .path = xstrdup("/lib") },
	};
}

/* The events must be numbered on from `last_ns`. Returns the last one's number. */
static uint64_t take_in_order(struct merge *merge, uint64_t last_ns, uint64_t horizon_ns)
{
	for (bool has_more = true; has_more; merge_release(merge)) {
		has_more = merge_take_batch(merge, horizon_ns);
		vec_for_each(record, &merge->batch)
			assert_int_equal(record->event->sent_ns, ++last_ns);
	}
	return last_ns;
}

TEST(events_come_once_in_the_order_sent_and_never_beyond_the_horizon)
{
	CLEANUP(merge_deinit) struct merge merge = { 0 };
	uint64_t seed = 1, sent_ns = 0, taken_ns = 0;

	add_rings(&merge);
	for (int round = 0; round < 12; round++) {
		for (uint32_t count = random_below(&seed, 3000); count; count--) {
			uint32_t ring = random_below(&seed, RING_COUNT + 1);

			if (ring == RING_COUNT)
				make_mapping(&merge, ++sent_ns);
			else
				send(&merge.rings.items[ring], ++sent_ns,
				     sizeof(struct event) + random_below(&seed, 100));
		}
		uint64_t horizon_ns = taken_ns + random_below(&seed, sent_ns - taken_ns + 1);

		taken_ns = take_in_order(&merge, taken_ns, horizon_ns);
		assert_int_equal(taken_ns, horizon_ns);
	}
}

TEST(a_record_that_is_being_written_holds_back_what_it_may_have_caused)
{
	CLEANUP(merge_deinit) struct merge merge = { 0 };

	add_rings(&merge);
	send(&merge.rings.items[1], 1, sizeof(struct event));
	uint32_t *word = send(&merge.rings.items[1], 2, sizeof(struct event));

	*word |= BPF_RINGBUF_BUSY_BIT;
	send(&merge.rings.items[1], 3, sizeof(struct event));
	send(&merge.rings.items[0], 4, sizeof(struct event));
	make_mapping(&merge, 5);
	assert_int_equal(take_in_order(&merge, 0, 9), 1);
	*word &= ~BPF_RINGBUF_BUSY_BIT;
	assert_int_equal(take_in_order(&merge, 1, 9), 5);
}

TEST(a_batch_holds_its_room_until_released_and_only_a_part_of_the_ring)
{
	CLEANUP(merge_deinit) struct merge merge = { 0 };

	add_rings(&merge);
	struct ring *ring = merge.rings.items;

	for (int i = 1; i <= 90; i++)
		send(ring, i, RING_BYTES / 100);
	assert_true(merge_take_batch(&merge, 100));
	assert_int_equal(*ring->consumer, 0);
	merge_release(&merge);
	assert_in_range(*ring->consumer, RING_BYTES / 100, RING_BYTES / 4);
}
