#include "daemon/gauges.h"

#include <errno.h>

#include "base/cgroup.h"
#include "base/clock.h"

static const struct {
	const char *name, *path, *file_of_cgroup;
} gauges[] = {
	[GAUGE_CPU] = { "CPU use", "/proc/stat" },
	[GAUGE_CPU_PRESSURE] = { "CPU pressure", "/proc/pressure/cpu", "cpu.pressure" },
	[GAUGE_MEMORY_PRESSURE] = { "memory pressure", "/proc/pressure/memory", "memory.pressure" },
	[GAUGE_IO_PRESSURE] = { "I/O pressure", "/proc/pressure/io", "io.pressure" },
};

const char *gauge_name(enum gauge gauge)
{
	return gauges[gauge].name;
}

/* Reads the start of a file of the kernel's. Leaves errno set if it fails. */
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

static bool read_cpu_use(const char *path, struct gauge_reading *reading)
{
	uint64_t user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0,
		 steal = 0;

	/* Guests' time, which follows these, is also in `user`. */
	if (!scan_file(path, "cpu %lu %lu %lu %lu %lu %lu %lu %lu", &user, &nice, &system, &idle,
		       &iowait, &irq, &softirq, &steal))
		return false;
	reading->part = user + nice + system + irq + softirq + steal;
	reading->whole = reading->part + idle + iowait;
	return true;
}

struct error *gauge_read(enum gauge gauge, const char *cgroup, struct gauge_reading *reading)
{
	AUTO_FREE char *path = cgroup ? cgroup_file(cgroup, gauges[gauge].file_of_cgroup)
				      : xstrdup(gauges[gauge].path);

	reading->whole = clock_ns(CLOCK_MONOTONIC) / NS_PER_US;
	if (gauge == GAUGE_CPU ? read_cpu_use(path, reading)
			       : scan_file(path, "some %*s %*s %*s total=%lu", &reading->part))
		return NULL;
	return error_errno(errno, "cannot watch %s in %s", gauges[gauge].name, path);
}

int64_t gauge_advance(struct gauge_reading *last, struct gauge_reading now)
{
	struct gauge_reading before = *last;

	*last = now;
	/* The totals fall when a CPU goes offline, or a cgroup is made anew. */
	if (!before.whole || now.whole <= before.whole || now.part < before.part)
		return 0;
	return 100 * (now.part - before.part) / (now.whole - before.whole);
}

static struct process_memory_use read_memory_use(const char *path)
{
	uint64_t resident = 0, shared = 0;

	scan_file(path, "%*u %lu %lu", &resident, &shared);
	return (struct process_memory_use){ resident * getpagesize(),
					    (resident - shared) * getpagesize() };
}

struct process_memory_use memory_use_of(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/statm", pid);

	return read_memory_use(path);
}

char *task_name_of(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/comm", pid);
	char name[64] = "";

	scan_file(path, "%63[^\n]", name);
	return xstrdup(name);
}

uint64_t own_resident_bytes(void)
{
	return read_memory_use("/proc/self/statm").resident_bytes;
}
