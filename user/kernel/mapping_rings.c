#include "kernel/mapping_rings.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "kernel/perf_event.h"

/* The most that the kernel lets any user lock for each CPU. */
enum {
	RING_BYTES = 512 << 10
};

/* PERF_RECORD_MMAP2, which the path and then the time follow. */
struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

union perf_record {
	struct perf_event_header header;
	struct mmap2_record mmap2;
	struct lost_record lost;
	char bytes[sizeof(struct mmap2_record) + PATH_MAX + 2 * sizeof(uint64_t)];
};

static void close_rings(struct mapping_rings *rings)
{
	vec_for_each(ring, &rings->rings) {
		munmap(ring->page, getpagesize() + RING_BYTES);
		close(ring->fd);
	}
	vec_free(&rings->rings);
}

/*
 * Files are known by inode, never by `build_id`. Many kernels leave that flag set in the records
 * that other tools get next, and `perf record` aborts on them.
 */
static struct error *open_ring(struct mapping_rings *rings, int cpu, int epoll_fd)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = RING_BYTES / 4,
	};
	AUTO_CLOSE int fd = perf_event_open_on_cpu(&attributes, cpu);

	if (fd < 0)
		return perf_event_cpu_is_absent() ? NULL : perf_event_error("mapping events", cpu);
	void *page =
		mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return error_advise(
			error_errno(errno, "cannot map the mapping events of CPU %d", cpu),
			"raise `ulimit -l`, or grant CAP_IPC_LOCK");
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
	vec_push(&rings->rings, (struct mapping_ring){ take_fd(&fd), page });
	return NULL;
}

struct error *mapping_rings_open(struct mapping_rings *rings, int cpu_count, int epoll_fd)
{
	mapping_rings_fetch(rings);
	close_rings(rings);
	for (int cpu = 0; cpu < cpu_count; cpu++)
		TRY(open_ring(rings, cpu, epoll_fd));
	return NULL;
}

void mapping_rings_deinit(struct mapping_rings *rings)
{
	close_rings(rings);
	for (size_t i = rings->delivered_count; i < rings->queue.count; i++)
		free((char *)rings->queue.items[i].mapping.path);
	vec_free(&rings->queue);
	rings->delivered_count = 0;
}

static void queue_mapping(struct mapping_rings *rings, const union perf_record *record)
{
	const struct mmap2_record *from = &record->mmap2;
	size_t time_offset = record->header.size - sizeof(uint64_t);

	/* Tasks outside our PID namespace have no id. */
	if (!from->pid)
		return;
	struct mapping_event *event = vec_extend(&rings->queue, 1);

	event->header = (struct event){ .pid = from->pid, .tid = from->tid, .kind = EVENT_MAPPING };
	memcpy(&event->header.time_ns, record->bytes + time_offset, sizeof(uint64_t));
	event->mapping = (struct mapping){
		.start = from->start,
		.end = from->start + from->size,
		.file_offset = from->file_offset,
		.device = makedev(from->major, from->minor),
		.inode = from->inode,
		.generation = from->generation,
		.path = xstrndup(record->bytes + sizeof(*from), time_offset - sizeof(*from)),
	};
}

static void fetch_ring(struct mapping_rings *rings, struct perf_event_mmap_page *page)
{
	const char *data = (const char *)page + page->data_offset;
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	union perf_record record;

	for (uint64_t tail = page->data_tail; tail < head; tail += record.header.size) {
		size_t offset = tail % RING_BYTES;
		size_t size = MIN(((const struct perf_event_header *)(data + offset))->size,
				  sizeof(record));
		size_t before_wrap = MIN(size, RING_BYTES - offset);

		memcpy(mempcpy(&record, data + offset, before_wrap), data, size - before_wrap);
		if (record.header.type == PERF_RECORD_MMAP2 && size == record.header.size)
			queue_mapping(rings, &record);
		else if (record.header.type == PERF_RECORD_LOST)
			rings->lost_count += record.lost.count;
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time_ns, ((const struct event *)b)->time_ns);
}

void mapping_rings_fetch(struct mapping_rings *rings)
{
	vec_splice(&rings->queue, 0, rings->delivered_count, 0);
	rings->delivered_count = 0;
	vec_for_each(ring, &rings->rings)
		fetch_ring(rings, ring->page);
	vec_sort(&rings->queue, compare_times);
}

void mapping_rings_deliver(struct mapping_rings *rings, uint64_t time_ns, event_handler *handle,
			   void *context)
{
	while (rings->delivered_count < rings->queue.count &&
	       rings->queue.items[rings->delivered_count].header.time_ns <= time_ns) {
		struct mapping_event *event = &rings->queue.items[rings->delivered_count++];

		handle(context, &event->header, sizeof(*event));
		free((char *)event->mapping.path);
	}
}
