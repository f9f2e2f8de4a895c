/* Reading CPU use, pressure and memory from the kernel's files. */
#pragma once

#include "base/error.h"

enum gauge {
	GAUGE_CPU,
	GAUGE_CPU_PRESSURE,
	GAUGE_MEMORY_PRESSURE,
	GAUGE_IO_PRESSURE,
	GAUGE_COUNT,
};

/* Two running totals. The ratio of their growth is the gauge's value. */
struct gauge_reading {
	uint64_t part, whole;
};

const char *gauge_name(enum gauge gauge);
/* Of the machine; or if `cgroup` is not NULL, that cgroup's pressure. */
struct error *gauge_read(enum gauge gauge, const char *cgroup, struct gauge_reading *reading);
/* Replaces `*last`, and yields the percentage since then. It is 0 for a first reading. */
int64_t gauge_advance(struct gauge_reading *last, struct gauge_reading now);

struct process_memory_use {
	uint64_t resident_bytes;
	uint64_t own_bytes; /* of that, what is neither a file's nor shared memory */
};

/* Zeros if the process is gone. */
struct process_memory_use memory_use_of(uint32_t pid);
/* For the caller to free. It is empty if the process is gone. */
char *task_name_of(uint32_t pid);
uint64_t own_resident_bytes(void);
