/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The targets of the tail calls in python_late.h. They are never attached. */
#include "runtimes/python/capture.h"

SEC("perf_event")
int python_sample(void)
{
	capture_current_python(scratch_index(SCRATCH_SAMPLE));
	return 0;
}

SEC("tp_btf/sched_switch")
int python_switch(void)
{
	capture_current_python(scratch_index(SCRATCH_SCHEDULER));
	return 0;
}

SEC("tp_btf/sched_waking")
int python_waking(void)
{
	capture_current_python(scratch_index(SCRATCH_SCHEDULER));
	return 0;
}
