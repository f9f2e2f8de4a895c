#include "kernel/task_walk.h"

#include <bpf/bpf.h>

#include "base/errand.h"

/* The program prints nothing, so one read runs it to the end. */
static int read_walk(struct errand *errand)
{
	char nothing;

	return read(errand->fds[0], &nothing, 1) < 0 && errno != EAGAIN ? -1 : 0;
}

/* The walk is repeated without that process's memory. Its slot stays with the one left behind. */
static struct error *pass_over_stall(struct loader *loader)
{
	volatile struct bpf_status *status = &loader->programs->bss->status;

	warning("the memory of process %u does not answer, so its sleeping threads lack stacks",
		status->walk_pid);
	memmove((void *)&status->stalled_pids[1], (void *)status->stalled_pids,
		(WALK_STALL_LIMIT - 1) * sizeof(uint32_t));
	status->stalled_pids[0] = status->walk_pid;
	status->walk_was_cut = true;
	loader->programs->bss->cpu_seats[0].slots[SCRATCH_WALK] = 0;
	return loader_seat_cpus(loader) ?: scratch_settle(&loader->scratch);
}

struct error *task_walk_run(struct loader *loader, const struct bpf_link *link, uint32_t runtime)
{
	volatile struct bpf_status *status = &loader->programs->bss->status;
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
	struct errand errand = { read_walk, { fd, -1 }, ~(uint64_t)loader->scratch.count };
	bool takes_stacks = status->recording && loader->programs->rodata->settings.off_cpu;

	status->walk_runtime = runtime;
	if (fd >= 0 && (takes_stacks ? errand_run : read_walk)(&errand) == 0)
		return NULL;
	return errno == ETIMEDOUT ? pass_over_stall(loader)
				  : error_errno(errno, "cannot walk the kernel's tasks");
}
