#include "collect/notices.h"

#include "collect/owners.h"

static void tell(struct collector *collector, struct process *process, enum notice_kind kind)
{
	if (!collector->listener.hear)
		return;
	AUTO_FREE char *service = owners_service(collector, process);

	collector->listener.hear(collector->listener.context,
				 &(struct process_notice){ kind, process->pid, process->name,
							   process->cgroup, service,
							   process->untold_cpu_ns });
	process->untold_cpu_ns = 0;
}

void notices_end(struct collector *collector, struct process *process)
{
	if (process->untold_cpu_ns)
		tell(collector, process, NOTICE_ENDED);
}

void notices_oom_kill(struct collector *collector, struct process *process)
{
	tell(collector, process, NOTICE_OOM_KILL);
}

void collector_listen(struct collector *collector, struct process_listener listener)
{
	collector->listener = listener;
}

void collector_tell_of_processes(struct collector *collector)
{
	table_for_each(struct live_entry, entry, &collector->processes)
		tell(collector, entry->task, NOTICE_ALIVE);
}
