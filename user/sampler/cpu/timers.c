#include "sampler/cpu/timers.h"

#include <sys/ioctl.h>

#include "abi/control.h"
#include "base/clock.h"
#include "kernel/perf_event.h"
#include "kernel/sysctl.h"

/*
 * Always the clock. A hardware counter in frequency mode aims at a rate over wall time, so on a
 * mostly idle CPU each of its samples stands for far less than an interval.
 */
static int open_sampler(uint32_t rate_hz, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = clock_period_ns(NS_PER_SECOND / rate_hz),
		.disabled = true,
		.exclude_idle = true,
	};

	return perf_event_open_on_cpu(&attributes, cpu);
}

struct error *timers_start(struct timers *timers, int cpu_count, int program_fd, uint32_t rate_hz)
{
	timers_stop(timers);
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		int fd = open_sampler(rate_hz, cpu);

		if (fd >= 0)
			vec_push(&timers->fds, fd);
		else if (!perf_event_cpu_is_absent())
			return perf_event_error("the sampling event", cpu);
	}
	vec_for_each(fd, &timers->fds)
		if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program_fd) ||
		    ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0))
			return error_errno(errno, "cannot start the sampling event");
	return timers->fds.count ? NULL : error_new("no CPU offers a sampling event");
}

void timers_stop(struct timers *timers)
{
	vec_for_each(fd, &timers->fds)
		close(*fd);
	vec_free(&timers->fds);
}

struct error *timers_check_rate(uint32_t rate_hz)
{
	long limit_hz = sysctl_number("kernel/perf_event_max_sample_rate", rate_hz);

	if (rate_hz <= limit_hz)
		return NULL;
	return error_new("this kernel allows at most %ld samples a second, not %u; lower --rate, "
			 "or raise the sysctl kernel.perf_event_max_sample_rate",
			 limit_hz, rate_hz);
}
