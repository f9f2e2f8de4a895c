#include "collect/spaces.h"

#include "base/clock.h"
#include "collect/runtimes.h"
#include "process/proc.h"

enum {
	/* Regions that were unmapped pile up in a process that keeps generating code. */
	REGION_LIMIT = 1 << 16,
	MODULES_BETWEEN_SWEEPS = 512,
};

struct reload {
	struct collector *collector;
	struct process *process;
	struct mapper mapper;
	struct address_space space;
};

static size_t module_count(const struct collector *collector)
{
	return collector->modules.modules.count - collector->modules.free_numbers.count;
}

static void map(struct collector *collector, struct process *process, struct address_space *space,
		const struct mapping *mapping, const struct mapper *mapper)
{
	struct code_region region = module_set_map(&collector->modules, mapping, mapper);

	address_space_map(space, region);
	runtimes_map(collector, process, &region, mapping, mapper);
	if (region.object && collector->options.on_mapping)
		collector->options.on_mapping(collector->options.context, region.object, mapping,
					      mapper);
}

void spaces_map(struct collector *collector, struct process *process,
		const struct mapping_event *event)
{
	const struct moment *begin = &collector->begin;
	struct mapper mapper = {
		.tid = event->header.tid,
		.parent_pid = process->parent_pid,
		.unix_ns = begin->unix_ns + ((int64_t)event->header.time_ns - begin->event_ns),
	};

	map(collector, process, &process->space, &event->mapping, &mapper);
	if (process->space.count > REGION_LIMIT) {
		vec_free(&process->space);
		spaces_reload(collector, process);
	}
	if (module_count(collector) > 2 * collector->modules_at_last_sweep + MODULES_BETWEEN_SWEEPS)
		spaces_release_files(collector);
}

static void add_mapping(void *context, const struct mapping *mapping)
{
	struct reload *reload = context;

	if (reload->space.count < REGION_LIMIT / 2)
		map(reload->collector, reload->process, &reload->space, mapping, &reload->mapper);
}

void spaces_reload(struct collector *collector, struct process *process)
{
	struct reload reload = { collector,
				 process,
				 { 0, process->parent_pid, clock_ns(CLOCK_REALTIME) } };

	for (const struct thread *thread = process->threads; thread && !reload.space.count;
	     thread = thread->next) {
		reload.mapper.tid = thread->tid;
		proc_read_maps(thread->tid, add_mapping, &reload);
	}
	if (reload.space.count) {
		vec_free(&process->space);
		process->space = reload.space;
	}
}

void spaces_release_files(struct collector *collector)
{
	struct module *modules = collector->modules.modules.items;

	table_for_each(struct live_entry, entry, &collector->processes) {
		const struct process *process = entry->task;

		vec_for_each(region, &process->space)
			if (!region->is_generated)
				modules[region->module].is_marked = true;
	}
	for (size_t i = 0; i < collector->chunk_modules.count; i++)
		modules[i].is_marked |= collector->chunk_modules.items[i] != 0;
	module_set_sweep(&collector->modules, collector->unwinder);
	collector->modules_at_last_sweep = module_count(collector);
}
