#include "kernel/python_programs.h"

#include <bpf/bpf.h>

static struct error *load(const struct programs *programs, struct programs **owner)
{
	struct bpf_program *targets[] = { programs->progs.python_sample,
					  programs->progs.python_switch,
					  programs->progs.python_waking };
	const struct bpf_map *maps[] = { programs->maps.sample_python, programs->maps.switch_python,
					 programs->maps.waking_python };
	size_t count = programs->rodata->settings.off_cpu ? ARRAY_SIZE(targets) : 1;

	TRY(programs_need_all(programs, targets, count, owner));
	for (size_t i = 0; i < count; i++)
		if (bpf_map_update_elem(bpf_map__fd(maps[i]), &(uint32_t){ 0 },
					&(int){ bpf_program__fd(targets[i]) }, BPF_ANY))
			return error_errno(errno, "cannot install the BPF program %s",
					   bpf_program__name(targets[i]));
	return NULL;
}

void python_programs_need(struct python_programs *python, const struct programs *programs)
{
	if (python->was_needed)
		return;
	python->was_needed = true;
	python->error = error_wrap(load(programs, &python->owner), "cannot read Python frames");
}

void python_programs_deinit(struct python_programs *python)
{
	programs__destroy(python->owner);
	error_destroyp(&python->error);
}
