/* The daemon's own figures. Any thread may change or read them, and they outlast a reload. */
#pragma once

#include "codec/sink.h"
#include "export/queue.h"

struct metrics {
	atomic_ullong samples, lost_samples, lost_events, dropped_chunks;
	atomic_ullong windows, store_failures, store_evictions, triggers;
	struct push_figures push;
	atomic_ullong reloads, failed_reloads;
	atomic_ullong rate_hz, history_bytes, store_bytes, kernel_memory_bytes;
	atomic_llong sampled_ns; /* when the rings were last drained, on CLOCK_MONOTONIC */
};

/* In Prometheus's text format, with this process's CPU time and memory. */
void metrics_write(const struct metrics *metrics, struct sink *sink);
