/* Executable mappings as they are made, from one perf ring for each CPU. */
#pragma once

#include "base/vec.h"
#include "process/records.h"

struct mapping_ring {
	int fd;
	struct perf_event_mmap_page *page;
};

struct mapping_rings {
	VEC(struct mapping_ring) rings;
	VEC(struct mapping_event) queue; /* in order of time; owns the paths */
	size_t delivered_count;
	uint64_t lost_count;
};

/* Opens the rings of the CPUs that are online, in place of any earlier ones, and polls them. */
struct error *mapping_rings_open(struct mapping_rings *rings, int cpu_count, int epoll_fd);
void mapping_rings_deinit(struct mapping_rings *rings);
/* Moves what the kernel has written into the queue. */
void mapping_rings_fetch(struct mapping_rings *rings);
/* Hands on the queued mappings that were made up to `time_ns`. */
void mapping_rings_deliver(struct mapping_rings *rings, uint64_t time_ns, event_handler *handle,
			   void *context);
