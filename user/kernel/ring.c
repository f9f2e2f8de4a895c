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

uint64_t ring_end(const struct ring *ring)
{
	return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

/* Another CPU wrote it, long ago. This covers its registers and the top of its stack. */
static void prefetch_record(const char *record)
{
	for (size_t offset = 0; offset < PREFETCH_BYTES; offset += CACHE_LINE_BYTES)
		__builtin_prefetch(record + offset);
}

bool ring_consume(struct ring *ring, uint64_t end, event_handler *handle, void *context)
{
	const char *data = (const char *)ring->producer + ring->page_bytes;

	for (uint64_t position = *ring->consumer; position < end;) {
		const char *record = data + (position & (ring->size_bytes - 1));
		uint32_t word = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
		uint32_t size = word & ~BPF_RINGBUF_DISCARD_BIT;

		if (word & BPF_RINGBUF_BUSY_BIT)
			return false;
		position += roundup(size + BPF_RINGBUF_HDR_SZ, 8);
		if (position < end)
			prefetch_record(data + (position & (ring->size_bytes - 1)));
		if (!(word & BPF_RINGBUF_DISCARD_BIT))
			handle(context, (const struct event *)(record + BPF_RINGBUF_HDR_SZ), size);
		__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	}
	return true;
}
