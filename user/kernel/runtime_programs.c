#include "kernel/runtime_programs.h"

#include <bpf/bpf.h>

#include "base/text.h"
#include "kernel/loader.h"
#include "process/proc.h"

DEFINE_CLEANUP(struct bpf_object *, bpf_object__close)

static bool is_walk(const struct bpf_program *program)
{
	return bpf_program__expected_attach_type(program) == BPF_TRACE_ITER;
}

/* A bit for each of the object's programs that is wanted, but not loaded. */
static uint32_t missing_hooks(const struct loader *loader, const struct loaded_runtime *runtime,
			      const struct bpf_object *object)
{
	struct bpf_program *program;
	uint32_t wanted = 0, place = 0;

	bpf_object__for_each_program(program, object) {
		if (loader_find_loaded(loader, bpf_program__name(program)) &&
		    (!is_walk(program) || loader->programs->rodata->settings.off_cpu))
			wanted |= 1U << place;
		place++;
	}
	return wanted & ~runtime->loaded_hooks;
}

static struct error *install(const struct loader *loader, const struct bpf_program *program,
			     uint32_t id)
{
	AUTO_FREE char *table = xasprintf("%s_runtimes", bpf_program__name(program));

	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(loader->programs->obj, table), &id,
				&(int){ bpf_program__fd(program) }, BPF_ANY))
		return error_errno(errno, "cannot fill the BPF map %s", table);
	return NULL;
}

/* The kernel wants a tail call's target to be made for the same kind of link as its caller. */
static void choose_hook(const struct loader *loader, struct bpf_program *program, bool is_wanted)
{
	const struct bpf_program *caller = loader_find_loaded(loader, bpf_program__name(program));

	bpf_program__set_autoload(program, is_wanted);
	if (caller)
		bpf_program__set_expected_attach_type(program,
						      bpf_program__expected_attach_type(caller));
}

static struct error *load(struct runtime_programs *programs, uint32_t id)
{
	struct loaded_runtime *runtime = &programs->runtimes.items[id - 1];
	const struct bpf_object *first = runtime->copies.count ? runtime->copies.items[0] : NULL;
	CLEANUP(bpf_object__closep) struct bpf_object *copy = NULL;
	struct bpf_program *program;
	uint32_t place = 0;
	size_t size_bytes;

	if (first && !missing_hooks(programs->loader, runtime, first))
		return NULL;
	const void *bytes = runtime->object(&size_bytes);

	TRY(loader_open_other(programs->loader, (struct bytes){ bytes, size_bytes }, &copy));
	uint32_t missing = missing_hooks(programs->loader, runtime, copy);

	bpf_object__for_each_program(program, copy)
		choose_hook(programs->loader, program, missing >> place++ & 1);
	TRY(loader_load_other(programs->loader, copy, first));
	runtime->loaded_hooks |= missing;
	vec_push(&runtime->copies, TAKE(copy));
	bpf_object__for_each_program(program, *vec_last(&runtime->copies))
		if (bpf_program__autoload(program))
			TRY(is_walk(program) ? loader_attach(program, &runtime->walk)
					     : install(programs->loader, program, id));
	return NULL;
}

static void load_or_keep_error(struct runtime_programs *programs, uint32_t id)
{
	if (!programs->error)
		programs->error = error_wrap(load(programs, id), "cannot read a runtime's frames");
}

uint32_t runtime_programs_need(struct runtime_programs *programs, runtime_object *object)
{
	uint32_t id = 1;

	while (id <= programs->runtimes.count && programs->runtimes.items[id - 1].object != object)
		id++;
	if (id > programs->runtimes.count) {
		vec_push(&programs->runtimes, (struct loaded_runtime){ object });
		load_or_keep_error(programs, id);
	}
	return programs->runtimes.items[id - 1].copies.count ? id : 0;
}

struct error *runtime_programs_catch_up(struct runtime_programs *programs)
{
	for (uint32_t id = 1; id <= programs->runtimes.count; id++)
		load_or_keep_error(programs, id);
	return TAKE(programs->error);
}

static void announce(const struct programs *core, const struct bpf_map *map,
		     const struct process_key *key, const void *value)
{
	volatile struct bpf_status *status = &core->bss->status;

	if (bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_ANY))
		return;
	status->runtime_generation++;
	/* Threads that fell asleep meanwhile need their stacks taken again. */
	if (core->rodata->settings.off_cpu && !proc_runs_alone(task_here(key->pid)))
		status->waits_pending = true;
}

void runtime_programs_add_process(struct runtime_programs *programs, runtime_object *object,
				  const struct process_key *key, const void *facts,
				  size_t size_bytes)
{
	const struct programs *core = programs->loader->programs;
	struct runtime_process process = { runtime_programs_need(programs, object) };

	memcpy(process.facts, facts, size_bytes);
	if (process.runtime)
		announce(core, core->maps.runtime_processes, key, &process);
}

void runtime_programs_set_attributes(struct runtime_programs *programs,
				     const struct process_key *key,
				     const struct attribute_sources *sources)
{
	const struct programs *core = programs->loader->programs;

	if (!core->rodata->settings.reads_attributes)
		return;
	if (sources)
		announce(core, core->maps.attribute_processes, key, sources);
	else
		bpf_map_delete_elem(bpf_map__fd(core->maps.attribute_processes), key);
}

void runtime_programs_remove_process(struct runtime_programs *programs,
				     const struct process_key *key)
{
	bpf_map_delete_elem(bpf_map__fd(programs->loader->programs->maps.runtime_processes), key);
}

void runtime_programs_put(struct runtime_programs *programs, runtime_object *object,
			  const char *map, const void *key, const void *value)
{
	uint32_t id = runtime_programs_need(programs, object);

	if (id)
		bpf_map_update_elem(bpf_object__find_map_fd_by_name(
					    programs->runtimes.items[id - 1].copies.items[0], map),
				    key, value, BPF_ANY);
}

void runtime_programs_deinit(struct runtime_programs *programs)
{
	vec_for_each(runtime, &programs->runtimes) {
		bpf_link__destroy(runtime->walk);
		vec_for_each(copy, &runtime->copies)
			bpf_object__close(*copy);
		vec_free(&runtime->copies);
	}
	vec_free(&programs->runtimes);
	error_destroyp(&programs->error);
}
