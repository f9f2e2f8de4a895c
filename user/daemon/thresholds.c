#include "daemon/thresholds.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/directory.h"

/* A shorter time says too little: CPU use is counted in hundredths of a second. */
#define READING_GAP_NS (900 * NS_PER_MS)
/* A scan opens a file for each process. */
#define SCAN_GAP_NS (5 * NS_PER_SECOND)

enum {
	HEAD_BYTES = 256,
	/* The columns of /proc/stat. Guests' time, which follows them, is also in `user`. */
	STAT_IDLE = 3,
	STAT_IOWAIT = 4,
	STAT_COLUMNS = 8,
};

static const struct {
	const char *name, *path;
} gauges[] = {
	[GAUGE_CPU] = { "CPU use", "/proc/stat" },
	[GAUGE_CPU_PRESSURE] = { "CPU pressure", "/proc/pressure/cpu" },
	[GAUGE_MEMORY_PRESSURE] = { "memory pressure", "/proc/pressure/memory" },
	[GAUGE_IO_PRESSURE] = { "I/O pressure", "/proc/pressure/io" },
};

static int64_t limit_percent(const struct trigger_settings *settings, enum gauge gauge)
{
	return (int64_t[]){ settings->cpu_percent, settings->cpu_pressure_percent,
			    settings->memory_pressure_percent,
			    settings->io_pressure_percent }[gauge];
}

/* Leaves errno set if it fails. */
static bool read_head(const char *path, char head[static HEAD_BYTES])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, head, HEAD_BYTES - 1);

	head[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

static bool read_gauge(enum gauge gauge, struct gauge_reading *reading)
{
	char head[HEAD_BYTES], *next = head + strlen("cpu");

	*reading = (struct gauge_reading){ 0 };
	if (!read_head(gauges[gauge].path, head))
		return false;
	if (gauge != GAUGE_CPU) {
		const char *stalled_us = strstr(head, "total=");

		reading->part = stalled_us ? strtoull(stalled_us + strlen("total="), NULL, 10) : 0;
		reading->whole = clock_ns(CLOCK_MONOTONIC) / NS_PER_US;
		return true;
	}
	for (int column = 0; column < STAT_COLUMNS; column++) {
		uint64_t ticks = strtoull(next, &next, 10);

		reading->whole += ticks;
		reading->part += column == STAT_IDLE || column == STAT_IOWAIT ? 0 : ticks;
	}
	return true;
}

struct error *thresholds_init(struct thresholds *thresholds,
			      const struct trigger_settings *settings)
{
	*thresholds = (struct thresholds){
		.settings = settings,
		.next_reading_ns = clock_ns(CLOCK_MONOTONIC) + READING_GAP_NS,
	};
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (limit_percent(settings, gauge) &&
		    !read_gauge(gauge, &thresholds->readings[gauge]))
			return error_advise(error_errno(errno, "cannot watch %s in %s",
							gauges[gauge].name, gauges[gauge].path),
					    "remove that trigger, or for pressure boot with psi=1");
	return NULL;
}

static char *poll_gauge(struct thresholds *thresholds, enum gauge gauge)
{
	int64_t limit = limit_percent(thresholds->settings, gauge);
	struct gauge_reading before = thresholds->readings[gauge], now;

	if (!limit || !read_gauge(gauge, &now))
		return NULL;
	thresholds->readings[gauge] = now;
	/* The totals fall when a CPU goes offline. */
	if (now.whole <= before.whole || now.part < before.part)
		return NULL;
	int64_t percent = 100 * (now.part - before.part) / (now.whole - before.whole);

	return percent >= limit ? xasprintf("%s at %" PRId64 "%%", gauges[gauge].name, percent)
				: NULL;
}

uint64_t resident_bytes_of(const char *process)
{
	AUTO_FREE char *path = xasprintf("/proc/%s/statm", process);
	char head[HEAD_BYTES];

	read_head(path, head);
	return strtoull(head + strcspn(head, " "), NULL, 10) * getpagesize();
}

static char *scan_processes(uint64_t limit_bytes)
{
	CLEANUP(closedirp) DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		uint64_t size_bytes = isdigit((unsigned char)*entry->d_name)
					      ? resident_bytes_of(entry->d_name)
					      : 0;

		if (size_bytes >= limit_bytes)
			return xasprintf("process %s at %" PRIu64 " MiB", entry->d_name,
					 size_bytes / MIB);
	}
	return NULL;
}

char *thresholds_poll(struct thresholds *thresholds)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	char *reason = NULL;

	if (now_ns < thresholds->next_reading_ns)
		return NULL;
	thresholds->next_reading_ns = now_ns + READING_GAP_NS;
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		AUTO_FREE char *passed = poll_gauge(thresholds, gauge);

		reason = reason ?: TAKE(passed);
	}
	if (reason || !thresholds->settings->process_memory_bytes ||
	    now_ns < thresholds->next_scan_ns)
		return reason;
	thresholds->next_scan_ns = now_ns + SCAN_GAP_NS;
	return scan_processes(thresholds->settings->process_memory_bytes);
}
