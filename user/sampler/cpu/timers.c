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

static struct error *open_timer(struct timers *timers, int cpu)
{
	int *fd = &timers->fds.items[cpu];

	*fd = open_sampler(timers->rate_hz, cpu);
	if (*fd >= 0 || perf_event_cpu_is_absent())
		return NULL;
	return perf_event_error("the sampling event", cpu);
}

static struct error *enable_timer(const struct timers *timers, int fd)
{
	if (fd >= 0 && (ioctl(fd, PERF_EVENT_IOC_SET_BPF, timers->program_fd) ||
			ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		return error_errno(errno, "cannot start the sampling event");
	return NULL;
}

struct error *timers_start(struct timers *timers, int cpu_count, int program_fd, uint32_t rate_hz)
{
	bool has_any = false;

	timers_stop(timers);
	*timers = (struct timers){ .program_fd = program_fd, .rate_hz = rate_hz };
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		vec_push(&timers->fds, -1);
		TRY(open_timer(timers, cpu));
		has_any |= timers->fds.items[cpu] >= 0;
	}
	vec_for_each(fd, &timers->fds)
		TRY(enable_timer(timers, *fd));
	return has_any ? NULL : error_new("no CPU offers a sampling event");
}

struct error *timers_follow_cpu(struct timers *timers, int cpu)
{
	closep(&timers->fds.items[cpu]);
	return open_timer(timers, cpu) ?: enable_timer(timers, timers->fds.items[cpu]);
}

void timers_stop(struct timers *timers)
{
	vec_for_each(fd, &timers->fds)
		closep(fd);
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
