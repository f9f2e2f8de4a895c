#include "collect/mappings.h"

#include "collect/attributes.h"
#include "collect/files.h"
#include "collect/moved_text.h"
#include "collect/runtimes.h"
#include "collect/walker.h"
#include "process/description.h"
#include "process/proc.h"

enum {
	/* Regions that were unmapped pile up in a process that keeps generating code. */
	REGION_LIMIT = 1 << 16,
	FILES_BETWEEN_SWEEPS = 512,
	ASKED_THREAD_LIMIT = 16,
};

/* One reading of /proc. Times are on the events' clock. */
struct reading {
	struct job job;
	const struct host *host;
	uint32_t tids[ASKED_THREAD_LIMIT]; /* any of these may have exited; 0 after the last */
	char task_name[TASK_NAME_BYTES];   /* empty unless the process is to be described */

	struct mapper mapper;
	int64_t from_ns, until_ns;
	VEC(struct mapping) mappings;
	char *name, *command_line, *service;
	struct process_context context;
};

struct reading_step {
	struct step step;
	struct reading *reading;
	int64_t lost_from_ns; /* 0 if nothing was lost */
	bool has_asked;
	VEC(struct pending_mapping) pending;
	size_t done_count;
	struct space *space;
};

static void keep_mapping(void *context, const struct mapping *mapping)
{
	struct reading *reading = context;

	if (reading->mappings.count == REGION_LIMIT / 2)
		return;
	vec_push(&reading->mappings, *mapping);
	vec_last(&reading->mappings)->path = xstrdup(mapping->path);
}

static void describe(struct reading *reading, struct task task)
{
	char text[EVENT_TEXT_BYTES];
	struct bytes arguments = { (const uint8_t *)text,
				   proc_read_arguments(task, text, sizeof(text)) };
	AUTO_FREE char *executable = proc_read_executable_name(task);

	reading->name = describe_invocation(reading->task_name, arguments, executable);
	reading->command_line = describe_arguments(arguments);
	reading->service = proc_read_variable(task, SERVICE_VARIABLE, ATTRIBUTE_VALUE_BYTES);
	process_context_read(&reading->context, task);
}

static void read_proc(struct job *job, void *tool)
{
	struct reading *reading = (struct reading *)job;
	struct task *task = &reading->mapper.task;

	(void)tool;
	reading->from_ns = host_now_ns(reading->host);
	for (size_t i = 0; i < ASKED_THREAD_LIMIT && reading->tids[i] && !reading->mappings.count;
	     i++) {
		*task = (struct task){ reading->host->proc, reading->tids[i] };
		reading->context.runtime_address = proc_read_maps(*task, keep_mapping, reading);
	}
	reading->until_ns = host_now_ns(reading->host);
	reading->mapper.unix_ns = clock_ns(CLOCK_REALTIME);
	if (*reading->task_name)
		describe(reading, *task);
}

static void reading_deinit(struct job *job, void *context)
{
	struct reading *reading = (struct reading *)job;

	(void)context;
	vec_for_each(mapping, &reading->mappings)
		free((char *)mapping->path);
	vec_free(&reading->mappings);
	free(reading->name);
	free(reading->command_line);
	free(reading->service);
	process_context_deinit(&reading->context);
}

static bool has_attributes(const struct collector *collector, const struct code_region *region)
{
	return region->object &&
	       collector->modules.modules.items[region->module].attributes.items[0].form;
}

/* False while its file is awaited. `time_ns` is NO_TIME for a mapping that was found. */
static bool place(struct collector *collector, struct image *image, struct space **space,
		  struct pending_mapping *pending, int64_t time_ns)
{
	struct code_region region, moved;

	if (!files_region(collector, pending, &region) ||
	    !moved_text_find(collector, &(*space)->regions, pending, &region, &moved))
		return false;
	if ((*space)->references > 1) {
		struct space *shared = *space;

		*space = space_create(collector);
		address_space_add_common(&(*space)->regions, &shared->regions, &shared->regions);
		space_unref(shared);
	}
	address_space_map(&(*space)->regions, region);
	address_space_map(&(*space)->regions, moved);
	runtimes_map(collector, image, moved.object ? &moved : &region, &pending->mapping,
		     &pending->mapper);
	samplers_with(map_file, sampler, collector->options.samplers)
		if (image->process && region.object && !collector->has_stopped)
			sampler->map_file(sampler, image->process, region.object, time_ns);
	if (space == &image->space &&
	    (has_attributes(collector, &region) || has_attributes(collector, &moved)))
		attributes_map(collector, image, *space);
	files_release(collector, pending);
	return true;
}

static void take_reading(struct collector *collector, struct image *image,
			 struct reading_step *step)
{
	struct reading *reading = step->reading;
	struct process *process = image->process;

	vec_for_each(mapping, &reading->mappings)
		vec_push(&step->pending, files_request(collector, mapping, reading->mapper));
	if (process && reading->name && !process->command_line) {
		free(process->name);
		process->name = TAKE(reading->name);
		process->command_line = TAKE(reading->command_line);
		free(process->service);
		process->service = TAKE(reading->service);
		process_context_move(&process->context, &reading->context);
	}
}

/* If the process has gone, the doubt stays. */
static void end_doubt(struct collector *collector, struct image *image,
		      const struct reading_step *step)
{
	struct space *certain = space_create(collector);

	address_space_add_common(&certain->regions, &step->space->regions,
				 &image_space_at(image, step->lost_from_ns)->regions);
	space_unref(image->certain);
	image->certain = certain;
	image->read_from_ns = step->pending.count ? step->reading->from_ns : 0;
	image->read_until_ns = step->pending.count ? step->reading->until_ns : INT64_MAX;
}

static bool take_reading_step(struct collector *collector, struct image *image, struct step *base)
{
	struct reading_step *step = (struct reading_step *)base;
	struct job *job = &step->reading->job;

	if (!step->has_asked && is_awaited(collector, job))
		return false;
	if (!step->has_asked && job->is_finished)
		take_reading(collector, image, step);
	step->has_asked = true;
	for (; step->done_count < step->pending.count; step->done_count++)
		if (!place(collector, image, &step->space, &step->pending.items[step->done_count],
			   NO_TIME))
			return false;
	if (step->lost_from_ns)
		end_doubt(collector, image, step);
	space_unref(image->space);
	image->space = step->space;
	attributes_map(collector, image, image->space);
	if (image->reading == job)
		image->reading = NULL;
	job_unref(job, collector);
	vec_free(&step->pending);
	return true;
}

static void read_again(struct collector *collector, const struct process *process,
		       int64_t lost_from_ns)
{
	struct image *image = process->image;
	struct reading *reading =
		NEW(struct reading, { read_proc, NULL, reading_deinit, 1 },
		    &collector->options.host, .mapper.parent_pid = image->parent_pid);
	size_t count = 0;

	for (const struct thread *thread = process->threads; thread && count < ASKED_THREAD_LIMIT;
	     thread = thread->next)
		if (thread->end_ns == NO_TIME)
			reading->tids[count++] = thread->tid;
	if (!lost_from_ns && process->threads)
		memcpy(reading->task_name, process->threads->name, TASK_NAME_BYTES);
	image->reading = &reading->job;
	workers_submit(collector->file_workers, &reading->job);
	image_add_step(collector, image,
		       &NEW(struct reading_step, { take_reading_step }, reading, lost_from_ns,
			    .space = space_create(collector))
				->step);
}

void mappings_read_first(struct collector *collector, struct process *process)
{
	read_again(collector, process, 0);
}

void mappings_distrust(struct collector *collector, struct process *process, int64_t lost_from_ns)
{
	const struct image *image = process->image;
	bool is_kernel_thread = !image->initial_stack_pointer && process->start_ns == NO_TIME;

	if (!is_kernel_thread && (!image->reading || job_has_started(image->reading)))
		read_again(collector, process, lost_from_ns);
}

struct mapping_step {
	struct step step;
	struct pending_mapping pending;
	int64_t time_ns;
};

static bool take_mapping_step(struct collector *collector, struct image *image, struct step *base)
{
	struct mapping_step *step = (struct mapping_step *)base;

	/* A mapping that we lost may have replaced it since, and /proc has it otherwise. */
	if (step->time_ns < image->read_from_ns) {
		files_release(collector, &step->pending);
		return true;
	}
	return place(collector, image, &image->space, &step->pending, step->time_ns);
}

void mappings_add(struct collector *collector, struct process *process,
		  const struct mapping_event *event)
{
	struct image *image = process->image;
	int64_t time_ns = (int64_t)event->header.time_ns;
	struct mapper mapper = { image_task(collector, event->header.tid), image->parent_pid,
				 unix_time(collector, time_ns) };

	image_add_step(collector, image,
		       &NEW(struct mapping_step, { take_mapping_step },
			    files_request(collector, &event->mapping, mapper), time_ns)
				->step);
	if (image->space->regions.count > REGION_LIMIT && !image->reading)
		mappings_distrust(collector, process, time_ns);
	if (collector->files.count + collector->modules.names.count > collector->next_sweep_count)
		mappings_release_files(collector);
}

void mappings_release_files(struct collector *collector)
{
	struct module *modules = collector->modules.modules.items;

	for (const struct space *space = collector->spaces; space; space = space->next)
		vec_for_each(region, &space->regions)
			if (region->module != NO_INDEX)
				modules[region->module].is_marked = true;
	for (size_t i = 0; i < collector->chunk_modules.count; i++)
		modules[i].is_marked |= collector->chunk_modules.items[i] != 0;
	files_sweep(collector);
	module_set_sweep(&collector->modules, collector->walker->unwinder);
	collector->next_sweep_count =
		2 * (collector->files.count + collector->modules.names.count) +
		FILES_BETWEEN_SWEEPS;
}
