/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Translating the kernel's ids into those of our PID namespace. */
#include "core/shared.h"

/* User space runs this once, before the hooks, as it cannot see how deep its namespaces are. */
SEC("raw_tp")
int find_pid_level(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	status.pid_level = BPF_CORE_READ(task, thread_pid, level);
	status.own_cgroups = (uint64_t)BPF_CORE_READ(task, cgroups);
	return 0;
}

/* A global function, as most hooks call it several times and it is then verified only once. */
__noinline uint32_t id_of_pid(uint64_t pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	uint32_t level = status.pid_level;

	if (!pid || BPF_CORE_READ(pid, level) < level)
		return 0;
	struct upid *entry = (void *)pid + bpf_core_field_offset(pid->numbers) +
			     level * bpf_core_type_size(struct upid);

	if (BPF_CORE_READ(entry, ns, ns.inum) != settings.pid_namespace_inode)
		return 0;
	return BPF_CORE_READ(entry, nr);
}
