/*
 * The conditions of the triggers. They watch the whole machine; or, where the settings name
 * services or cgroups, each of those subjects by itself.
 */
#pragma once

#include "daemon/gauges.h"
#include "daemon/growth.h"
#include "record/recorder.h"

struct alarm {
	char *reason; /* owned; NULL for no alarm */
	uint32_t pid; /* only if the cause is the memory of a process that lives */
	bool is_oom_kill;
};

static inline void alarm_deinit(struct alarm *alarm)
{
	free(TAKE(alarm->reason));
}

struct thresholds {
	const struct trigger_settings *settings;
	struct recorder *recorder;
	struct gauge_reading readings[GAUGE_COUNT]; /* of the machine */
	VEC(struct subject) subjects;
	struct growth growth;
	struct alarm alarm; /* the first since the last poll; but a kill comes before all */
	int64_t next_reading_ns, scanned_ns, next_scan_ns;
	bool has_warned;
};

/* Fails if this kernel lacks a gauge that the settings need. They must outlive `thresholds`. */
struct error *thresholds_init(struct thresholds *thresholds,
			      const struct trigger_settings *settings);
/* Also for zeros. The recorder must be gone by then. */
void thresholds_deinit(struct thresholds *thresholds);
/* Begins to follow a recorder's processes. */
void thresholds_start(struct thresholds *thresholds, struct recorder *recorder);
/* Call it about once a second. The caller owns the alarm. */
struct alarm thresholds_poll(struct thresholds *thresholds);
