#include "collect/runtimes.h"

#include "base/clock.h"
#include "process/proc.h"
#include "runtime/python/interpreter.h"

#define POLL_GAP_NS (10 * NS_PER_MS)

enum {
	VERDICT_LIMIT = 4096
};

/* What a file holds. */
struct file_verdict {
	uint64_t object_serial;
	const struct runtime *runtime;
	struct python_interpreter python;
};

void runtimes_init(struct collector *collector)
{
	collector->runtimes.verdicts = TABLE_INIT(uint64_t, struct file_verdict);
	collector->runtimes.clock_offset_ns = proc_clock_offset_ns(getpid());
	python_functions_init(&collector->runtimes.python);
}

void runtimes_deinit(struct collector *collector)
{
	table_deinit(&collector->runtimes.verdicts);
	python_functions_deinit(&collector->runtimes.python);
	vec_free(&collector->runtimes.mixed);
}

static int64_t unix_time(const struct collector *collector, int64_t time_ns)
{
	return collector->begin.unix_ns + (time_ns - collector->begin.event_ns);
}

static void tell_kernel(const struct collector *collector, const struct process_runtime *state,
			enum python_news news)
{
	if (state->python.runtime_address)
		collector->options.on_python(collector->options.context, news, &state->key,
					     &state->python);
}

void runtimes_begin(struct collector *collector, struct process *process,
		    const struct task_event *event, const struct process *parent)
{
	struct process_runtime *state = &process->runtime;

	*state = parent ? parent->runtime : (struct process_runtime){ 0 };
	state->key =
		(struct process_key){ process->pid, event->process_start_ns, event->exec_count };
	state->start_unix_ns = unix_time(collector, (int64_t)(event->header.kind == EVENT_EXEC
								      ? event->header.time_ns
								      : event->process_start_ns));
	state->jit = NULL;
	state->forked_from = parent ? parent->identity : 0;
	tell_kernel(collector, state, PYTHON_FOUND);
}

static const struct file_verdict *judge(struct collector *collector, const struct object *object)
{
	struct table *verdicts = &collector->runtimes.verdicts;
	bool is_new;

	if (verdicts->count > VERDICT_LIMIT)
		table_deinit(verdicts);
	struct file_verdict *verdict = table_add(verdicts, &object->serial, &is_new);

	if (!is_new)
		return verdict;
	verdict->runtime = runtime_in(object);
	if (verdict->runtime == &runtime_python &&
	    (!collector->options.on_python || !python_examine(object, &verdict->python)))
		verdict->runtime = NULL;
	return verdict;
}

static void note_python(const struct collector *collector, struct process_runtime *state,
			const struct python_interpreter *python, uint64_t bias)
{
	state->has_unknown_python = !python->layout;
	if (!python->layout || state->python.runtime_address == bias + python->runtime)
		return;
	state->python = (struct python_process){ bias + python->runtime, *python->layout };
	state->loop_start = bias + python->loop_start;
	state->loop_end = bias + python->loop_end;
	tell_kernel(collector, state, PYTHON_FOUND);
}

/* If a program and then its library both pass for the compiler, the library has the builtins. */
static void note_compiler(struct process_runtime *state, const struct runtime *compiler,
			  const struct object *object, uint32_t tid)
{
	struct object_section symbols;
	bool is_new = state->compiler != compiler;

	state->compiler = compiler;
	state->stripped_compiler =
		compiler->names_builtins && !object_find_section(object, ".symtab", &symbols)
			? object->serial
			: 0;
	if (is_new && state->jit)
		jit_files_set_runtime(state->jit, tid, compiler);
}

static void poll_files(const struct collector *collector, struct jit_files *files, uint32_t tid)
{
	jit_files_poll(files, tid, clock_ns(CLOCK_MONOTONIC) - collector->runtimes.clock_offset_ns);
}

static struct jit_files *files_of(const struct collector *collector, struct process_runtime *state,
				  uint32_t tid)
{
	if (!state->jit) {
		state->jit = jit_files_create(tid, state->start_unix_ns);
		jit_files_set_runtime(state->jit, tid, state->compiler);
		poll_files(collector, state->jit, tid);
	}
	return state->jit;
}

/* The kernel maps executable pages of its own into every process. */
static bool is_kernel_page(const char *path)
{
	return path[0] == '[' && !text_starts_with(path, "[anon");
}

void runtimes_map(struct collector *collector, struct process *process,
		  const struct code_region *region, const struct mapping *mapping,
		  const struct mapper *mapper)
{
	struct process_runtime *state = &process->runtime;
	const struct file_verdict *verdict =
		region->object ? judge(collector, region->object) : NULL;

	if (verdict && verdict->runtime == &runtime_python) {
		note_python(collector, state, &verdict->python, region->bias);
	} else if (verdict && verdict->runtime) {
		note_compiler(state, verdict->runtime, region->object, mapper->tid);
	} else if (!verdict && collector->options.names_generated_code &&
		   !is_kernel_page(mapping->path)) {
		struct jit_files *files = files_of(collector, state, mapper->tid);

		if (is_jitdump_path(mapping->path))
			jit_files_open_dump(files, mapping, mapper);
	}
}

static void leave_in_chunk(struct collector *collector, const struct process *process)
{
	if (process->runtime.jit)
		chunk_set_generator_files(collector->chunk, process->identity,
					  process->runtime.jit);
	if (process->runtime.has_unknown_python && process->row != NO_INDEX)
		runtime_advise(collector->chunk->profile, &runtime_python,
			       runtime_python.naming_advice);
}

void runtimes_end(struct collector *collector, struct process *process)
{
	struct process_runtime *state = &process->runtime;

	if (state->jit && process->end_ns != NO_TIME)
		jit_files_end(state->jit, unix_time(collector, process->end_ns));
	leave_in_chunk(collector, process);
	tell_kernel(collector, state, PYTHON_GONE);
	jit_files_destroyp(&state->jit);
	*state = (struct process_runtime){ 0 };
}

void runtimes_close_chunk(struct collector *collector)
{
	table_for_each(struct live_entry, entry, &collector->processes) {
		const struct process *process = entry->task;

		if (process->runtime.jit)
			poll_files(collector, process->runtime.jit, process->pid);
		leave_in_chunk(collector, process);
		if (process->runtime.jit)
			jit_files_forget_sightings(process->runtime.jit);
	}
	python_functions_forget_frames(&collector->runtimes.python);
}

void runtimes_add_code(struct collector *collector, const struct event *event, size_t size_bytes)
{
	const struct process *process = find_process(collector, event->pid);

	if (process && process->runtime.python.runtime_address &&
	    python_functions_add(&collector->runtimes.python, &process->runtime.python.layout,
				 (const struct python_code_event *)event, size_bytes))
		tell_kernel(collector, &process->runtime, PYTHON_CODE_FORGOTTEN);
}

bool runtimes_find_rule(const struct collector *collector, const struct process *process,
			const struct event *event, uint64_t runtime_address, struct bytes code,
			struct rule *rule)
{
	struct jit_files *files = process->runtime.jit;

	if (!files || files->dump.fd < 0)
		return false;
	struct jit_unwind_query query = {
		.fd = files->dump.fd,
		.time_ns = (int64_t)event->time_ns + files->clock_offset_ns,
		.written_ns = files->polled_ns + files->clock_offset_ns,
		.arch = collector->options.arch,
		.runtime_address = runtime_address,
		.code = code,
	};

	return jit_unwind_rule(&files->unwind_data, &query, rule);
}

uint32_t runtimes_generator(struct collector *collector, const struct process *process,
			    const struct event *event)
{
	const struct process *parent = find_process(collector, process->parent_pid);

	/* A known compiler's threads do not survive a fork, so the child has only the parent's
	 * code. */
	if (!process->runtime.jit && process->runtime.compiler && parent &&
	    parent->identity == process->runtime.forked_from)
		process = parent;
	if (!collector->options.names_generated_code)
		return NODE_NO_FILE;
	struct process *owner = find_process(collector, process->pid);
	struct jit_files *files = files_of(collector, &owner->runtime, owner->pid);

	if ((int64_t)event->time_ns - files->polled_ns > POLL_GAP_NS)
		poll_files(collector, files, owner->pid);
	return chunk_add_generator(collector->chunk, owner->identity);
}
