/* Opening a perf event that watches one CPU. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/error.h"

/* Returns the descriptor, or -1 with errno set. */
static inline int perf_event_open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	return syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Whether the last call failed because its CPU is offline, or its number is not in use. */
static inline bool perf_event_cpu_is_absent(void)
{
	return errno == ENODEV;
}

/* The error for the last call. */
static inline struct error *perf_event_error(const char *what, int cpu)
{
	int cause = errno;
	struct error *error = error_errno(cause, "cannot open %s on CPU %d", what, cpu);

	if (cause == EACCES || cause == EPERM)
		return error_advise(error, "run as root, or see `plumbline check`");
	return error;
}
