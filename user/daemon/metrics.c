#include "daemon/metrics.h"

#include "base/clock.h"
#include "base/text.h"
#include "daemon/gauges.h"

static void write_metric(struct sink *sink, const char *name, const char *help, double value)
{
	sink_printf(sink, "# HELP %s %s\n# TYPE %s %s\n%s %.15g\n", name, help, name,
		    text_ends_with(name, "_total") ? "counter" : "gauge", name, value);
}

void metrics_write(const struct metrics *metrics, struct sink *sink)
{
	const struct {
		const char *name, *help;
		uint64_t value;
	} rows[] = {
		{ "plumbline_samples_total", "Samples taken.", metrics->samples },
		{ "plumbline_lost_samples_total", "Samples that the kernel had no room for.",
		  metrics->lost_samples },
		{ "plumbline_lost_events_total", "Other events that the kernel had no room for.",
		  metrics->lost_events },
		{ "plumbline_dropped_chunks_total",
		  "Stretches of samples dropped because naming or the disk fell behind.",
		  metrics->dropped_chunks },
		{ "plumbline_windows_total", "Windows finished.", metrics->windows },
		{ "plumbline_store_evictions_total", "Files deleted early for a full disk.",
		  metrics->store_evictions },
		{ "plumbline_store_failures_total", "Profiles that could not be stored.",
		  metrics->store_failures },
		{ "plumbline_triggers_total", "Trigger profiles saved.", metrics->triggers },
		{ "plumbline_pushed_total", "Profiles that the receiver accepted.",
		  metrics->push.accepted },
		{ "plumbline_push_failures_total", "Attempts to push that failed.",
		  metrics->push.failures },
		{ "plumbline_push_dropped_total", "Profiles refused for good, or out of room.",
		  metrics->push.dropped },
		{ "plumbline_reloads_total", "Reloads that took effect.", metrics->reloads },
		{ "plumbline_failed_reloads_total", "Reloads that left the old settings in force.",
		  metrics->failed_reloads },
		{ "plumbline_sampling_rate_hertz", "Samples a second on each CPU.",
		  metrics->rate_hz },
		{ "plumbline_history_bytes", "Size of the history.", metrics->history_bytes },
		{ "plumbline_store_bytes", "Size of the stored windows.", metrics->store_bytes },
		{ "plumbline_push_queue_bytes", "Size of the unsent profiles.",
		  metrics->push.queue_bytes },
		{ "plumbline_push_refused_series", "Series that the receiver refuses.",
		  metrics->push.refused_series },
		{ "plumbline_kernel_memory_bytes", "Size of the BPF maps and perf buffers.",
		  metrics->kernel_memory_bytes },
		{ "process_resident_memory_bytes", "Resident memory size in bytes.",
		  own_resident_bytes() },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		write_metric(sink, rows[i].name, rows[i].help, (double)rows[i].value);
	write_metric(sink, "process_cpu_seconds_total", "User and system CPU time in seconds.",
		     (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND);
}
