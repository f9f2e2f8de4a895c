/* Watching the machine's CPU use, its pressure and its processes' memory, for the triggers. */
#pragma once

#include "settings/settings.h"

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

struct thresholds {
	const struct trigger_settings *settings;
	struct gauge_reading readings[GAUGE_COUNT];
	int64_t next_reading_ns, next_scan_ns;
};

/* Fails if this kernel lacks a gauge that the settings need. They must outlive `thresholds`. */
struct error *thresholds_init(struct thresholds *thresholds,
			      const struct trigger_settings *settings);
/*
 * Call it about once a second. Says which threshold is passed, for the caller to free; or NULL.
 * Sets `*pid` only if the cause is one process's memory.
 */
char *thresholds_poll(struct thresholds *thresholds, uint32_t *pid);

/* Of the process with this name in /proc; 0 if it is gone. */
uint64_t resident_bytes_of(const char *process);
