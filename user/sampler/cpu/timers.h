/* The perf events, one for each CPU, that run the sampling program. Closing them detaches it. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct timers {
	VEC(int) fds; /* of each possible CPU, or -1 */
	int program_fd;
	uint32_t rate_hz;
};

/* Starts sampling on the CPUs that are online, in place of any earlier events. */
struct error *timers_start(struct timers *timers, int cpu_count, int program_fd, uint32_t rate_hz);
/* Replaces the event of one CPU that has come or gone. The others keep sampling. */
struct error *timers_follow_cpu(struct timers *timers, int cpu);
void timers_stop(struct timers *timers);
/* An error if the kernel would throttle this rate. */
struct error *timers_check_rate(uint32_t rate_hz);
