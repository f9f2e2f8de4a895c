/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* A CPU's perf events die when it goes offline, so user space must open them again. */
#include "core/shared.h"

/* It runs after each of the many steps by which a CPU comes or goes. */
SEC("tp_btf/cpuhp_exit")
int on_cpu_hotplug(const uint64_t *arguments)
{
	cpu_seats[arguments[0] % CPU_LIMIT].has_changed = true;
	__sync_val_compare_and_swap(&status.cpus_changed_ns, 0, bpf_ktime_get_ns());
	return 0;
}
