#include "collect/runtimes.h"

#define POLL_GAP_NS (10 * NS_PER_MS)

void runtimes_deinit(struct collector *collector)
{
	vec_for_each(each, &collector->runtimes)
		each->runtime->destroy(each->state);
	vec_free(&collector->runtimes);
	vec_free(&collector->mixed);
}

void runtimes_close_chunk(struct collector *collector)
{
	vec_for_each(each, &collector->runtimes)
		each->runtime->close_chunk(each->state);
}

void runtimes_begin(struct collector *collector, struct image *image,
		    const struct task_event *event)
{
	uint64_t start_ns =
		event->header.kind == EVENT_EXEC ? event->header.time_ns : event->process_start_ns;

	image->runtimes = (struct image_runtimes){
		.key = { image->pid, event->process_start_ns, event->exec_count },
		.start_unix_ns = unix_time(collector, (int64_t)start_ns),
		.end_unix_ns = INT64_MAX,
	};
}

static void *state_of(struct collector *collector, const struct runtime *runtime)
{
	vec_for_each(each, &collector->runtimes)
		if (each->runtime == runtime)
			return each->state;
	vec_push(&collector->runtimes,
		 (struct started_runtime){ runtime, runtime->create(collector->options.kernel) });
	return vec_last(&collector->runtimes)->state;
}

void attached_runtime_unref(struct attached_runtime *attached)
{
	if (!attached || --attached->references)
		return;
	attached->runtime->detach(attached->attachment);
	free(attached);
}

static void detach(struct collector *collector, struct image_runtimes *state)
{
	if (!state->interpreter)
		return;
	attached_runtime_unref(TAKE(state->attached));
	collector->modules.modules.items[state->module].pins--;
	state->interpreter = NULL;
}

static void attach(struct collector *collector, struct image_runtimes *state, uint32_t number,
		   uint64_t bias)
{
	struct module *module = &collector->modules.modules.items[number];
	const struct runtime *runtime = module->runtime_file->runtime;

	if (state->interpreter && state->module == number && state->bias == bias)
		return;
	/*
	 * An image has room for one, and a runtime that is read can still be named by its files.
	 * Such a runtime may also map part of its own file a second time.
	 */
	if (state->attached && runtime->read)
		return;
	for (const struct runtime *const *each = collector->options.disabled_runtimes;
	     each && *each; each++)
		if (*each == runtime)
			return;
	detach(collector, state);
	module->pins++;
	state->interpreter = runtime;
	state->module = number;
	state->bias = bias;
	state->lent_frame =
		module->runtime_file->lent_frame ? bias + module->runtime_file->lent_frame : 0;

	void *attachment = runtime->attach(state_of(collector, runtime), &state->key,
					   module->runtime_file, bias);

	if (attachment)
		state->attached = NEW(struct attached_runtime, runtime, attachment, 1,
				      PTHREAD_MUTEX_INITIALIZER);
}

void runtimes_inherit(struct collector *collector, struct image *image, const struct image *parent)
{
	struct image_runtimes *state = &image->runtimes;
	const struct image_runtimes *from = &parent->runtimes;

	if (from->interpreter)
		attach(collector, state, from->module, from->bias);
	state->compiler = from->compiler;
	state->stripped_compiler = from->stripped_compiler;
	/* A known compiler's threads do not survive a fork, so the child has only the parent's
	 * code. */
	state->jit = from->compiler ? jit_files_ref(from->jit) : NULL;
}

/* A look at the files in which a process names its generated code. */
struct jit_job {
	struct job job;
	struct jit_files *files;
	const struct runtime *compiler;
	struct mapper mapper;
	struct mapping dump; /* owns its path, which is NULL unless a jitdump has been mapped */
};

static void look_at_files(struct job *base, void *tool)
{
	struct jit_job *job = (struct jit_job *)base;
	WHILE_LOCKED(&job->files->lock);

	(void)tool;
	jit_files_poll(job->files, job->mapper.task, job->compiler);
	if (job->dump.path)
		jit_files_open_dump(job->files, &job->dump, &job->mapper);
}

static void jit_job_deinit(struct job *base, void *context)
{
	struct jit_job *job = (struct jit_job *)base;

	(void)context;
	jit_files_unref(job->files);
	free((char *)job->dump.path);
}

static struct jit_job *new_jit_job(struct collector *collector, struct image *image, uint32_t tid)
{
	struct image_runtimes *state = &image->runtimes;

	if (!state->owns_jit) {
		jit_files_unref(state->jit);
		state->jit = jit_files_create(state->start_unix_ns,
					      collector->options.host.clock_offset_ns);
		state->jit->needs_no_flags = state->is_read;
		state->owns_jit = true;
	}
	return NEW(struct jit_job, { look_at_files, NULL, jit_job_deinit },
		   jit_files_ref(state->jit), state->compiler,
		   { image_task(collector, tid), image->parent_pid });
}

static void poll_files(struct collector *collector, struct image *image, uint32_t tid)
{
	struct image_runtimes *state = &image->runtimes;

	job_unref(state->poll, collector);
	state->poll = &new_jit_job(collector, image, tid)->job;
	state->poll->references++;
	state->polled_ns = host_now_ns(&collector->options.host);
	workers_submit(collector->file_workers, state->poll);
}

/* If a program and then its library both pass for the compiler, the library has the builtins. */
static void note_compiler(struct collector *collector, struct image *image,
			  const struct module *module, uint32_t tid)
{
	struct image_runtimes *state = &image->runtimes;
	bool is_new = state->compiler != module->runtime_file->runtime;

	state->compiler = module->runtime_file->runtime;
	state->stripped_compiler =
		module->runtime_file->has_nameless_builtins ? module->object->serial : 0;
	if (is_new && state->owns_jit)
		poll_files(collector, image, tid);
}

/* The kernel maps executable pages of its own into every process. */
static bool is_kernel_page(const char *path)
{
	return path[0] == '[' && !text_starts_with(path, "[anon");
}

void runtimes_map(struct collector *collector, struct image *image,
		  const struct code_region *region, const struct mapping *mapping,
		  const struct mapper *mapper)
{
	if (region->object) {
		const struct module *module = &collector->modules.modules.items[region->module];
		const struct runtime *runtime =
			module->runtime_file && !module->runtime_file->is_launcher
				? module->runtime_file->runtime
				: NULL;

		if (runtime && runtime->attach)
			attach(collector, &image->runtimes, region->module, region->bias);
		if (runtime && (!runtime->attach || runtime->read))
			note_compiler(collector, image, module, mapper->task.tid);
	} else if (!collector->options.names_generated_code || is_kernel_page(mapping->path)) {
		return;
	} else if (is_jitdump_path(mapping->path)) {
		struct jit_job *job = new_jit_job(collector, image, mapper->task.tid);

		job->dump = *mapping;
		job->dump.path = xstrdup(mapping->path);
		image->runtimes.has_dump = true;
		image_await(collector, image, &job->job);
	} else if (region->is_generated && !image->runtimes.owns_jit) {
		poll_files(collector, image, mapper->task.tid);
	}
}

void runtimes_end(struct collector *collector, struct image *image)
{
	struct image_runtimes *state = &image->runtimes;

	detach(collector, state);
	if (state->owns_jit) {
		state->jit->end_unix_ns = state->end_unix_ns;
		state->jit->has_ended = true;
		/* Its map may have appeared only now. */
		if (state->jit->references > 1)
			poll_files(collector, image, image->pid);
	}
	job_unref(state->poll, collector);
	jit_files_unref(state->jit);
}

struct event_step {
	struct step step;
	size_t size_bytes;
	struct event event; /* last, as the rest of it follows */
};

/* A read of what an event lacks. */
struct filling_job {
	struct job job;
	struct attached_runtime *attached;
	struct task task;
	size_t size_bytes;
	struct event *event;
};

static void fill_in(struct job *base, void *tool)
{
	struct filling_job *job = (struct filling_job *)base;
	CLEANUP(process_memory_deinit) struct process_memory memory = { job->task };

	(void)tool;
	job->attached->runtime->fill_in(job->event, job->size_bytes, &memory);
}

static void handle_filled(struct job *base, void *context)
{
	const struct filling_job *job = (struct filling_job *)base;

	(void)context;
	job->attached->runtime->handle(job->attached->attachment, job->event, job->size_bytes);
}

static void filling_job_deinit(struct job *base, void *context)
{
	struct filling_job *job = (struct filling_job *)base;

	(void)context;
	attached_runtime_unref(job->attached);
	free(job->event);
}

static bool take_event(struct collector *collector, struct image *image, struct step *base)
{
	const struct event_step *step = (struct event_step *)base;
	struct attached_runtime *attached = image->runtimes.attached;
	const struct runtime *runtime = image->runtimes.interpreter;

	if (!attached || !runtime->handle)
		return true;
	if (!runtime->lacks_memory || !runtime->lacks_memory(&step->event)) {
		runtime->handle(attached->attachment, &step->event, step->size_bytes);
		return true;
	}
	struct filling_job *job =
		NEW(struct filling_job, { fill_in, handle_filled, filling_job_deinit }, attached,
		    image_task(collector, image->pid), step->size_bytes,
		    xduplicate(&step->event, step->size_bytes));

	attached->references++;
	image_await(collector, image, &job->job);
	return true;
}

void runtimes_handle(struct collector *collector, const struct event *event, size_t size_bytes)
{
	const struct process *process = find_process(collector, event->pid);

	if (!process)
		return;
	struct event_step *step = xreallocarray(NULL, sizeof(*step) + size_bytes, 1);

	*step = (struct event_step){ { take_event }, size_bytes };
	memcpy(&step->event, event, size_bytes);
	image_add_step(collector, process->image, &step->step);
}

uint32_t runtimes_generator(struct collector *collector, struct image *image,
			    const struct event *event)
{
	struct image_runtimes *state = &image->runtimes;

	if (!collector->options.names_generated_code)
		return NODE_NO_FILE;
	if (!state->jit || (state->owns_jit && (!state->poll || state->poll->is_finished) &&
			    (int64_t)event->time_ns - state->polled_ns > POLL_GAP_NS))
		poll_files(collector, image, image->pid);
	return chunk_add_generator(collector->chunk, state->jit);
}
