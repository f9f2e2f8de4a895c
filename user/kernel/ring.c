#include "kernel/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	CACHE_LINE_BYTES = 64,
	PREFETCH_BYTES = 1024
};

/* The data follows the producer's page twice over, so that no record wraps. */
static size_t readable_bytes(const struct ring *ring)
{
	return ring->page_bytes + 2 * ring->size_bytes;
}

struct error *ring_init(struct ring *ring, int map_fd, size_t size_bytes)
{
	*ring = (struct ring){ size_bytes, getpagesize() };
	void *consumer =
		mmap(NULL, ring->page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);

	if (consumer != MAP_FAILED) {
		void *producer = mmap(NULL, readable_bytes(ring), PROT_READ, MAP_SHARED, map_fd,
				      ring->page_bytes);

		ring->consumer = consumer;
		if (producer != MAP_FAILED) {
			ring->producer = producer;
			/* It holds other programs' stacks, which must never reach a disk. */
			madvise(producer, readable_bytes(ring), MADV_DONTDUMP);
			return NULL;
		}
	}
	return error_advise(error_errno(errno, "cannot map the sample buffer"),
			    "try a smaller --buffer-size");
}

void ring_deinit(struct ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, ring->page_bytes);
	if (ring->producer)
		munmap((void *)ring->producer, readable_bytes(ring));
	*ring = (struct ring){ 0 };
}

/* Another CPU wrote it, long ago. This covers its registers and the top of its stack. */
static void prefetch_record(const char *record)
{
	for (size_t offset = 0; offset < PREFETCH_BYTES; offset += CACHE_LINE_BYTES)
		__builtin_prefetch(record + offset);
}

static const char *next_place(const struct ring *ring)
{
	return (const char *)ring->producer + ring->page_bytes +
	       (ring->position & (ring->size_bytes - 1));
}

static void skip(struct ring *ring, size_t size_bytes)
{
	ring->position += roundup(size_bytes + BPF_RINGBUF_HDR_SZ, 8);
}

bool ring_peek(struct ring *ring)
{
	while (!ring->next.event) {
		/* The producers' position is a busy cache line. */
		if (ring->position == ring->end)
			ring->end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
		if (ring->position == ring->end)
			break;
		const char *place = next_place(ring);
		uint32_t word = __atomic_load_n((const uint32_t *)place, __ATOMIC_ACQUIRE);

		if (word & BPF_RINGBUF_BUSY_BIT)
			return false;
		if (word & BPF_RINGBUF_DISCARD_BIT)
			skip(ring, word & ~BPF_RINGBUF_DISCARD_BIT);
		else
			ring->next =
				(struct record){ (const void *)(place + BPF_RINGBUF_HDR_SZ), word };
	}
	return true;
}

struct record ring_take(struct ring *ring)
{
	struct record record = ring->next;

	prefetch_record(next_place(ring));
	skip(ring, record.size_bytes);
	ring->next.event = NULL;
	return record;
}

size_t ring_taken_bytes(const struct ring *ring)
{
	return ring->position - *ring->consumer;
}

void ring_release(struct ring *ring)
{
	if (ring_taken_bytes(ring))
		__atomic_store_n(ring->consumer, ring->position, __ATOMIC_RELEASE);
}
