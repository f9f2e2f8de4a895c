/* Executable mappings as they are made, from one perf ring for each CPU, and their losses. */
#pragma once

#include "kernel/merge.h"

struct mapping_ring {
	struct perf_buffer *buffer; /* NULL while its CPU is offline */
	bool was_online;
	uint64_t last_time_ns;
	uint64_t fetched_bytes;
	uint64_t recorded_losses, reported_losses;
};

/* It starts zeroed, and must not move. */
struct mapping_rings {
	VEC(struct mapping_ring) rings; /* of each possible CPU */
	struct u32_vec cpus;		/* all that have been online, in order of arrival */
	size_t ring_bytes;
	int array_fd, epoll_fd;
	struct merge *merge;
	int64_t clock_offset_ns;
	bool wakes_at_once; /* may be set before mapping_rings_init() */
};

/* Opens the rings of the CPUs that are online, and polls them. Their events go to `merge`. */
struct error *mapping_rings_init(struct mapping_rings *rings, struct merge *merge, int epoll_fd,
				 int64_t clock_offset_ns);
void mapping_rings_deinit(struct mapping_rings *rings);
/* For a CPU that may have come or gone. What it missed is for the caller to note. */
struct error *mapping_rings_reopen(struct mapping_rings *rings, uint32_t cpu);
/* Mappings may have been lost from `since_ns` until now. */
void mapping_rings_note_loss(struct mapping_rings *rings, uint64_t since_ns, uint64_t count);
/* Passes on all that the kernel has written, and all that it has lost. */
void mapping_rings_fetch(struct mapping_rings *rings);
uint64_t mapping_rings_memory_bytes(const struct mapping_rings *rings);
