#include "daemon/thresholds.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/directory.h"
#include "base/text.h"

/* A shorter time says too little: CPU use is counted in hundredths of a second. */
#define READING_GAP_NS (900 * NS_PER_MS)
/* A scan opens a file for each process. */
#define SCAN_GAP_NS (5 * NS_PER_SECOND)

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

/* Reads the start of a file in /proc. Leaves errno set if it fails. */
__attribute__((format(scanf, 2, 3))) static bool scan_file(const char *path, const char *format,
							   ...)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	va_list arguments;

	va_start(arguments, format);
	bool is_read = file && vfscanf(file, format, arguments) > 0;

	va_end(arguments);
	return is_read;
}

static bool read_gauge(enum gauge gauge, struct gauge_reading *reading)
{
	uint64_t user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0,
		 steal = 0;

	reading->whole = clock_ns(CLOCK_MONOTONIC) / NS_PER_US;
	if (gauge != GAUGE_CPU)
		return scan_file(gauges[gauge].path, "some %*s %*s %*s total=%lu", &reading->part);
	/* Guests' time, which follows these, is also in `user`. */
	if (!scan_file(gauges[gauge].path, "cpu %lu %lu %lu %lu %lu %lu %lu %lu", &user, &nice,
		       &system, &idle, &iowait, &irq, &softirq, &steal))
		return false;
	reading->part = user + nice + system + irq + softirq + steal;
	reading->whole = reading->part + idle + iowait;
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
	uint64_t pages = 0;

	scan_file(path, "%*u %lu", &pages);
	return pages * getpagesize();
}

static char *printable_name_of(const char *process)
{
	AUTO_FREE char *path = xasprintf("/proc/%s/comm", process);
	char name[64] = "";

	scan_file(path, "%63[^\n]", name);
	return text_printable(name);
}

static char *scan_processes(uint64_t limit_bytes, uint32_t *pid)
{
	CLEANUP(closedirp) DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		uint64_t size_bytes = isdigit((unsigned char)*entry->d_name)
					      ? resident_bytes_of(entry->d_name)
					      : 0;

		if (size_bytes < limit_bytes)
			continue;
		AUTO_FREE char *name = printable_name_of(entry->d_name);

		*pid = strtoul(entry->d_name, NULL, 10);
		return xasprintf("process %u (%s) at %" PRIu64 " MiB", *pid, name,
				 size_bytes / MIB);
	}
	return NULL;
}

char *thresholds_poll(struct thresholds *thresholds, uint32_t *pid)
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
	return scan_processes(thresholds->settings->process_memory_bytes, pid);
}
