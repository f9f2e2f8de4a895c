#include "kernel/python_programs.h"

#include <bpf/bpf.h>

static struct error *load(struct loader *loader)
{
	const struct programs *programs = loader->programs;
	struct bpf_program *targets[] = { programs->progs.python_sample,
					  programs->progs.python_switch,
					  programs->progs.python_waking };
	const struct bpf_map *maps[] = { programs->maps.sample_python, programs->maps.switch_python,
					 programs->maps.waking_python };
	size_t count = programs->rodata->settings.off_cpu ? ARRAY_SIZE(targets) : 1;

	TRY(loader_need_all(loader, targets, count, SCRATCH_SAMPLE));
	for (size_t i = 0; i < count; i++)
		if (bpf_map_update_elem(bpf_map__fd(maps[i]), &(uint32_t){ 0 },
					&(int){ bpf_program__fd(targets[i]) }, BPF_ANY))
			return error_errno(errno, "cannot install the BPF program %s",
					   bpf_program__name(targets[i]));
	return NULL;
}

void python_programs_need(struct python_programs *python, struct loader *loader)
{
	if (python->was_needed)
		return;
	python->was_needed = true;
	python->error = error_wrap(load(loader), "cannot read Python frames");
}

void python_programs_deinit(struct python_programs *python)
{
	error_destroyp(&python->error);
}
