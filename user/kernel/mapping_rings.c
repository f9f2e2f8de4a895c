#include "kernel/mapping_rings.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "abi/control.h"
#include "base/capabilities.h"
#include "base/clock.h"
#include "kernel/perf_event.h"

enum {
	RING_BYTES = 512 << 10, /* the most that the kernel lets any user lock for each CPU */
	/* With few CPUs, the reader may have to wait for one while a burst goes on. */
	ROOMY_RING_BYTES = 2 << 20,
	ROOMY_CPU_LIMIT = 4,
	WAKEUP_BYTES = 64 << 10,
};

/* PERF_RECORD_MMAP2, which ends in the time, as all records do. */
struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

void mapping_rings_note_loss(struct mapping_rings *rings, uint64_t since_ns, uint64_t count)
{
	vec_extend(&rings->merge->made, 1)->loss = (struct loss_event){
		.header = { .time_ns = since_ns, .kind = EVENT_LOSS },
		.end_ns = clock_ns(CLOCK_MONOTONIC) - rings->clock_offset_ns,
		.events = count,
		.may_lack_mappings = true,
	};
}

/* What is lost came after the last record that was not. */
static void count_losses(struct mapping_rings *rings, struct mapping_ring *ring, uint64_t total)
{
	if (total <= ring->reported_losses)
		return;
	mapping_rings_note_loss(rings, ring->last_time_ns, total - ring->reported_losses);
	ring->reported_losses = total;
}

static void add_mapping(struct merge *merge, const struct mmap2_record *from, uint64_t time_ns)
{
	vec_extend(&merge->made, 1)->mapping = (struct mapping_event){
		{ .time_ns = time_ns, .pid = from->pid, .tid = from->tid, .kind = EVENT_MAPPING },
		{ .start = from->start,
		  .end = from->start + from->size,
		  .file_offset = from->file_offset,
		  .device = makedev(from->major, from->minor),
		  .inode = from->inode,
		  .generation = from->generation,
		  .path = xstrdup(from->path) },
	};
}

static enum bpf_perf_event_ret take_record(void *context, int cpu, struct perf_event_header *record)
{
	struct mapping_rings *rings = context;
	struct mapping_ring *ring = &rings->rings.items[cpu];
	const struct mmap2_record *mapping = (const void *)record;

	if (record->type == PERF_RECORD_LOST)
		count_losses(rings, ring,
			     ring->recorded_losses += ((const struct lost_record *)record)->count);
	ring->last_time_ns = ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 1];
	ring->fetched_bytes += record->size;
	/* Tasks outside our PID namespace have no id. */
	if (record->type == PERF_RECORD_MMAP2 && mapping->pid)
		add_mapping(rings->merge, mapping, ring->last_time_ns);
	return LIBBPF_PERF_EVENT_CONT;
}

/*
 * A ring tells of a loss only with its next record, and asking interrupts its CPU. So it is asked
 * only if it may have been full, when the records of the last fetch too could still hold room.
 */
static void fetch_ring(struct mapping_rings *rings, struct mapping_ring *ring)
{
	uint64_t earlier_bytes = ring->fetched_bytes;
	struct {
		uint64_t count, lost;
	} answer;

	ring->fetched_bytes = 0;
	perf_buffer__consume(ring->buffer);
	if (earlier_bytes + ring->fetched_bytes > rings->ring_bytes / 2 &&
	    read(perf_buffer__buffer_fd(ring->buffer, 0), &answer, sizeof(answer)) > 0)
		count_losses(rings, ring, answer.lost);
}

void mapping_rings_fetch(struct mapping_rings *rings)
{
	vec_for_each(ring, &rings->rings)
		if (ring->buffer)
			fetch_ring(rings, ring);
}

/*
 * Files are known by inode, never by `build_id`. Many kernels leave that flag set in the records
 * that other tools get next, and `perf record` aborts on them.
 */
static struct perf_buffer *open_buffer(struct mapping_rings *rings, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = rings->wakes_at_once ? 1 : WAKEUP_BYTES,
	};
	LIBBPF_OPTS(perf_buffer_raw_opts, options, .cpu_cnt = 1, .cpus = &cpu, .map_keys = &cpu);

	return perf_buffer__new_raw(rings->array_fd, rings->ring_bytes / getpagesize(), &attributes,
				    take_record, rings, &options);
}

struct error *mapping_rings_reopen(struct mapping_rings *rings, uint32_t cpu)
{
	struct mapping_ring *ring = &rings->rings.items[cpu];

	if (ring->buffer)
		fetch_ring(rings, ring);
	perf_buffer__free(ring->buffer);
	*ring = (struct mapping_ring){ open_buffer(rings, (int)cpu), ring->was_online };
	if (!ring->buffer && errno == EPERM)
		return error_advise(perf_event_error("mapping events", (int)cpu),
				    "or raise `ulimit -l`, or grant CAP_IPC_LOCK");
	if (!ring->buffer)
		return perf_event_cpu_is_absent() ? NULL
						  : perf_event_error("mapping events", (int)cpu);
	epoll_ctl(rings->epoll_fd, EPOLL_CTL_ADD, perf_buffer__buffer_fd(ring->buffer, 0),
		  &(struct epoll_event){ .events = EPOLLIN });
	if (!ring->was_online)
		vec_push(&rings->cpus, cpu);
	ring->was_online = true;
	return NULL;
}

struct error *mapping_rings_init(struct mapping_rings *rings, struct merge *merge, int epoll_fd,
				 int64_t clock_offset_ns)
{
	int cpu_count = libbpf_num_possible_cpus();
	bool is_roomy = capabilities_include(CAP_IPC_LOCK) &&
			sysconf(_SC_NPROCESSORS_ONLN) <= ROOMY_CPU_LIMIT;

	if (cpu_count < 0)
		return error_advise(error_errno(-cpu_count, "cannot count the CPUs"), "mount /sys");
	cpu_count = MIN(cpu_count, CPU_LIMIT);
	*rings = (struct mapping_rings){
		.ring_bytes = is_roomy ? ROOMY_RING_BYTES : RING_BYTES,
		.wakes_at_once = rings->wakes_at_once,
		/* libbpf lists its rings in such a map, though no program writes to these. */
		.array_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mapping_rings",
					   sizeof(int), sizeof(int), cpu_count, NULL),
		.epoll_fd = epoll_fd,
		.merge = merge,
		.clock_offset_ns = clock_offset_ns,
	};
	if (rings->array_fd < 0)
		return error_advise(error_errno(errno, "cannot create a BPF map"),
				    "see `plumbline check`");
	vec_extend(&rings->rings, cpu_count);
	for (int cpu = 0; cpu < cpu_count; cpu++)
		TRY(mapping_rings_reopen(rings, cpu));
	return rings->cpus.count ? NULL : error_new("no CPU offers mapping events");
}

void mapping_rings_deinit(struct mapping_rings *rings)
{
	vec_for_each(ring, &rings->rings)
		perf_buffer__free(ring->buffer);
	if (rings->rings.count)
		close(rings->array_fd);
	vec_free(&rings->rings);
	vec_free(&rings->cpus);
}

uint64_t mapping_rings_memory_bytes(const struct mapping_rings *rings)
{
	uint64_t bytes = 0;

	vec_for_each(ring, &rings->rings)
		bytes += ring->buffer ? getpagesize() + rings->ring_bytes : 0;
	return bytes;
}
