#include "collect/lifetimes.h"

#include "collect/attributes.h"
#include "collect/counters.h"
#include "collect/images.h"
#include "collect/mappings.h"
#include "collect/notices.h"
#include "collect/owners.h"
#include "collect/tracks.h"
#include "process/description.h"
#include "process/proc.h"

static void add_live(struct table *table, uint32_t id, void *task)
{
	((struct live_entry *)table_add(table, &id, NULL))->task = task;
}

static void remove_live(struct table *table, uint32_t id)
{
	table_remove(table, table_index(table, &id));
}

static void replace_text(char **text, char *replacement)
{
	free(*text);
	*text = replacement;
}

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static uint64_t process_identity(const struct task_event *event)
{
	uint64_t parts[] = { event->header.pid, event->process_start_ns, event->exec_count };

	return hash_bytes(parts, sizeof(parts));
}

static struct process *create_process(struct collector *collector, const struct task_event *event)
{
	struct process *process = xcalloc(1, sizeof(*process));

	*process = (struct process){
		.pid = event->header.pid,
		.parent_pid = event->parent_pid,
		.identity = process_identity(event),
		.name = xstrdup(event->name),
		.start_ns = event->header.kind == EVENT_FOUND ? NO_TIME
							      : (int64_t)event->header.time_ns,
		.end_ns = NO_TIME,
		.row = NO_INDEX,
		.first_thread_row = NO_INDEX,
		.memory = LIVE_COUNTER_INIT,
		.cpu = LIVE_COUNTER_INIT,
	};
	add_live(&collector->processes, process->pid, process);
	image_begin(collector, process, event);
	return process;
}

static void retire_process(struct collector *collector, struct process *process)
{
	notices_end(collector, process);
	image_end(collector, process);
	track_finish_process(collector, process);
	remove_live(&collector->processes, process->pid);
	free(process->name);
	free(process->command_line);
	free(process->cgroup);
	free(process->service);
	process_context_deinit(&process->context);
	free(process);
}

static struct thread *create_thread(struct collector *collector, struct process *process,
				    const struct task_event *event)
{
	struct thread *thread = xcalloc(1, collector->thread_bytes);
	int64_t time_ns = (int64_t)event->header.time_ns;

	*thread = (struct thread){
		.tid = event->header.tid,
		.kernel_start_ns = event->thread_start_ns,
		.process = process,
		.next = process->threads,
		.link = &process->threads,
		.start_ns = event->header.kind == EVENT_FOUND ? NO_TIME : time_ns,
		.end_ns = NO_TIME,
		.seen_ns = time_ns,
		.cpu_ns = event->usage.thread_cpu_ns,
		.row = NO_INDEX,
	};
	memcpy(thread->name, event->name, sizeof(thread->name) - 1);
	if (thread->next)
		thread->next->link = &thread->next;
	process->threads = thread;
	collector->running_process_count += !process->running_thread_count++;
	add_live(&collector->threads, thread->tid, thread);
	if (event->header.kind != EVENT_EXEC)
		tell_samplers(collector, thread, &event->header);
	return thread;
}

/* `end_ns` is NO_TIME if the thread goes on unrecorded. */
static void stop_running(struct collector *collector, struct thread *thread, int64_t end_ns)
{
	struct process *process = thread->process;

	if (thread->end_ns != NO_TIME)
		return;
	thread->end_ns = end_ns;
	if (--process->running_thread_count)
		return;
	process->end_ns = end_ns;
	collector->running_process_count--;
}

void lifetimes_retire(struct collector *collector, struct thread *thread, int64_t time_ns)
{
	struct process *process = thread->process;

	stop_running(collector, thread, time_ns);
	flush_samplers(collector, thread, NO_TIME);
	track_finish_thread(collector, thread);
	*thread->link = thread->next;
	if (thread->next)
		thread->next->link = thread->link;
	remove_live(&collector->threads, thread->tid);
	free(thread);
	if (!process->threads)
		retire_process(collector, process);
}

/* Makes way for a new holder of the event's ids. */
static void retire_holders(struct collector *collector, const struct event *header)
{
	for (struct process *process; (process = find_process(collector, header->pid));)
		lifetimes_retire(collector, process->threads, (int64_t)header->time_ns);
}

static void retire_thread_holder(struct collector *collector, const struct event *header)
{
	struct thread *holder = find_thread(collector, header->tid);

	if (holder)
		lifetimes_retire(collector, holder, (int64_t)header->time_ns);
}

static void inherit(struct collector *collector, struct process *process,
		    const struct process *parent)
{
	replace_text(&process->name, xstrdup(parent->name));
	process->command_line = copy_text(parent->command_line);
	process->cgroup = copy_text(parent->cgroup);
	attributes_pass_on_service(process, parent);
	image_inherit(collector, process->image, parent->image);
}

/* For a program that began while mappings were being lost. */
static void distrust_if_due(struct collector *collector, struct process *process,
			    const struct event *header)
{
	if ((int64_t)header->time_ns <= collector->mappings_lost_until_ns)
		mappings_distrust(collector, process, (int64_t)header->time_ns);
}

void lifetimes_begin(struct collector *collector, const struct task_event *event)
{
	const struct event *header = &event->header;
	const struct thread *known = find_thread(collector, header->tid);
	uint64_t identity = process_identity(event);

	if (known && known->kernel_start_ns == event->thread_start_ns &&
	    known->process->identity == identity)
		return;
	retire_thread_holder(collector, header);
	struct process *process = find_process(collector, header->pid);

	if (process && process->identity == identity) {
		create_thread(collector, process, event);
		process->has_worked = true;
		process->end_ns = NO_TIME;
		return;
	}
	retire_holders(collector, header);
	process = create_process(collector, event);
	create_thread(collector, process, event);
	const struct process *parent = find_process(collector, event->parent_pid);

	if (header->kind == EVENT_FORK && header->pid == header->tid && parent && parent != process)
		inherit(collector, process, parent);
	else if (event->initial_stack_pointer)
		mappings_read_first(collector, process);
	distrust_if_due(collector, process, header);
}

/* A fork that execs at once hands its track to the new program, so that it leaves no empty one. */
static bool hands_over(const struct collector *collector, const struct process *process,
		       const struct task_event *event)
{
	const struct thread *thread = process->threads;

	return !process->has_worked && process->start_ns >= collector->begin.event_ns &&
	       thread->tid == event->former_tid &&
	       thread->kernel_start_ns == event->thread_start_ns && !thread->next;
}

void lifetimes_exec(struct collector *collector, const struct task_event *event)
{
	struct process *process = find_process(collector, event->header.pid);
	struct thread *former = find_thread(collector, event->former_tid);

	if (process && hands_over(collector, process, event)) {
		process->identity = process_identity(event);
		image_begin(collector, process, event);
		distrust_if_due(collector, process, &event->header);
		replace_text(&process->name, xstrdup(event->name));
		memcpy(process->threads->name, event->name, TASK_NAME_BYTES - 1);
		return;
	}
	char *cgroup = process ? copy_text(process->cgroup) : NULL;
	size_t state_bytes = collector->thread_bytes - sizeof(struct thread);
	AUTO_FREE void *states = xcalloc(1, collector->thread_bytes);

	if (former) {
		track_settle_cpu(collector, former, event->usage.thread_cpu_ns);
		flush_samplers(collector, former, NO_TIME);
		memcpy(states, former + 1, state_bytes);
	}
	if (process)
		process->ended_by_exec = former && former->process == process;
	retire_holders(collector, &event->header);
	retire_thread_holder(collector, &event->header);
	process = create_process(collector, event);
	process->cgroup = cgroup;
	memcpy(create_thread(collector, process, event) + 1, states, state_bytes);
	distrust_if_due(collector, process, &event->header);
}

static void exit_thread(struct collector *collector, struct thread *thread,
			const struct task_event *event)
{
	int64_t time_ns = (int64_t)event->header.time_ns;

	thread->process->exit_code = event->exit_code;
	if (event->is_oom_victim && !thread->process->is_oom_victim)
		notices_oom_kill(collector, thread->process);
	thread->process->is_oom_victim |= event->is_oom_victim;
	counters_set_memory(collector, thread->process, time_ns, event->usage.resident_pages);
	stop_running(collector, thread, time_ns);
	/* The final figure may come too late for the recording. */
	track_settle_cpu(collector, thread, MAX(event->usage.thread_cpu_ns, thread->cpu_ns));
}

void lifetimes_change(struct collector *collector, const struct task_event *event)
{
	struct thread *thread = find_thread(collector, event->header.tid);
	int64_t time_ns = (int64_t)event->header.time_ns;

	if (!thread ||
	    (event->header.kind == EVENT_GONE &&
	     (thread->end_ns == NO_TIME || thread->kernel_start_ns != event->thread_start_ns)))
		return;
	tell_samplers(collector, thread, &event->header);
	if (event->header.kind == EVENT_DROPPED) {
		lifetimes_retire(collector, thread, NO_TIME);
	} else if (event->header.kind == EVENT_RENAME) {
		memcpy(thread->name, event->name, TASK_NAME_BYTES - 1);
	} else if (event->header.kind == EVENT_EXIT) {
		exit_thread(collector, thread, event);
	} else {
		track_settle_cpu(collector, thread, event->usage.thread_cpu_ns);
		lifetimes_retire(collector, thread, time_ns);
	}
}

/* A program run through a descriptor, or through /proc, has no telling name in its path. */
static char *invoked_name(const struct process *process, const char *path, struct bytes arguments)
{
	if (!text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/proc/"))
		return xstrdup(basename(path));
	AUTO_FREE char *first =
		xstrndup(arguments.size ? (const char *)arguments.data : "", arguments.size);

	return xstrdup(*first ? basename(first) : process->name);
}

void lifetimes_describe(struct collector *collector, const struct text_event *event,
			size_t size_bytes)
{
	struct process *process = find_process(collector, event->header.pid);
	struct reader text = { { (const uint8_t *)event->text,
				 size_bytes - offsetof(struct text_event, text) } };

	if (!process)
		return;
	if (event->header.kind == EVENT_CGROUP) {
		replace_text(&process->cgroup, describe_cgroup(text.bytes));
		owners_note_cgroup(collector, process->cgroup, event->is_our_own);
		return;
	}
	if (event->header.kind == EVENT_SERVICE) {
		replace_text(&process->service, xstrdup(reader_string(&text)));
		return;
	}
	const char *path = reader_string(&text);
	struct bytes arguments = reader_take(&text, reader_left(&text));

	process->image->initial_stack_pointer = event->initial_stack_pointer;
	replace_text(&process->name, invoked_name(process, path, arguments));
	replace_text(&process->command_line, describe_arguments(arguments));
}

void lifetimes_reap(struct collector *collector, int64_t time_ns, bool asks_proc)
{
	for (uint32_t row = collector->threads.count; row-- > 0;) {
		struct thread *thread =
			((struct live_entry *)table_row(&collector->threads, row))->task;

		if (thread->end_ns != NO_TIME
			    ? thread->end_ns < time_ns
			    : asks_proc && !proc_has_task(image_task(collector, thread->tid)))
			lifetimes_retire(collector, thread, time_ns);
	}
}
