/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A CPU's perf events die when it goes offline, so user space must open them again. */
#include "core/shared.h"

/*
 * It runs after each of the many steps by which a CPU comes or goes, and when a module adds a step.
 * Only a step towards offline leaves the CPU in a state below its own number.
 */
SEC("tp_btf/cpuhp_exit")
int on_cpu_hotplug(const uint64_t *arguments)
{
	int state = (int)arguments[1], step = (int)arguments[2];

	if (state < step)
		cpu_seats[arguments[0] % CPU_LIMIT].is_leaving = true;
	__sync_val_compare_and_swap(&status.cpus_changed_ns, 0, bpf_ktime_get_ns());
	return 0;
}
