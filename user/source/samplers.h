/* The perf events, one for each CPU, that run the sampling program. Closing them detaches it. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct samplers {
	VEC(int) fds;
};

/* Starts sampling on the CPUs that are online, in place of any earlier events. */
struct error *samplers_start(struct samplers *samplers, int cpu_count, int program_fd,
			     uint32_t rate_hz);
void samplers_stop(struct samplers *samplers);
/* An error if the kernel would throttle this rate. */
struct error *samplers_check_rate(uint32_t rate_hz);
