#include "collect/tracks.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "collect/counters.h"
#include "collect/owners.h"

static bool is_in_chunk(const struct collector *collector, int64_t time_ns)
{
	return time_ns >= collector->begin.event_ns;
}

static int64_t lifetime_bound(const struct collector *collector, int64_t time_ns)
{
	return is_in_chunk(collector, time_ns) ? chunk_time(collector, time_ns) : NO_TIME;
}

uint32_t track_open(struct collector *collector, struct thread *thread)
{
	struct profile *profile = collector->chunk->profile;
	struct process *process = thread->process;

	thread->row = profile->threads.count;
	if (process->row == NO_INDEX) {
		process->row = profile->processes.count;
		vec_extend(&profile->processes, 1)->pid =
			next_holder(&collector->pid_holders, process->pid);
	}
	if (process->first_thread_row == NO_INDEX || thread->tid == process->pid)
		process->first_thread_row = thread->row;
	vec_push(&profile->threads,
		 (struct profile_thread){ .tid = next_holder(&collector->tid_holders, thread->tid),
					  .process = process->row,
					  .is_main = thread->tid == process->pid });
	/* Clients ignore the CPU time of a track's first row, so that one carries none. */
	track_append(collector, thread->row,
		     (struct profile_sample){ .time_ns = thread->seen_ns, .stack = NO_INDEX });
	return thread->row;
}

void track_append(struct collector *collector, uint32_t row, struct profile_sample sample)
{
	struct sample_vec *samples = &collector->chunk->profile->threads.items[row].samples;

	/* The digits below a microsecond are the timer's jitter, and a fifth of a saved file. */
	sample.time_ns = roundup(chunk_time(collector, sample.time_ns), NS_PER_US);
	if (samples->count)
		sample.time_ns = MAX(sample.time_ns, vec_last(samples)->time_ns);
	vec_push(samples, sample);
	collector->chunk->timeline_bytes += sizeof(sample);
}

void track_add_sample(struct collector *collector, struct thread *thread, uint8_t series,
		      int64_t time_ns, uint32_t stack, uint32_t weight, uint64_t cpu_total_ns)
{
	uint64_t used_ns = MAX(cpu_total_ns, thread->cpu_ns) - thread->cpu_ns;

	track_append(collector, track_row(collector, thread),
		     (struct profile_sample){ .time_ns = time_ns,
					      .value = weight * collector->interval_ns,
					      .cpu_ns = used_ns,
					      .count = stack != NO_INDEX,
					      .stack = stack,
					      .series = series,
					      .attributes = stack == NO_INDEX
								    ? NO_ATTRIBUTES
								    : thread->attributes });
	thread->cpu_ns += used_ns;
	if (series == SERIES_CPU)
		thread->process->untold_cpu_ns += weight * collector->interval_ns;
	counters_add_cpu(collector, thread->process, time_ns, (int64_t)used_ns);
}

void track_add_count(struct collector *collector, struct thread *thread, uint32_t series,
		     int64_t time_ns, uint32_t stack, uint64_t count)
{
	if (series == NO_INDEX)
		return;
	if (stack == NO_INDEX)
		stack = chunk_add_label(collector->chunk, NO_INDEX, "[kernel]", CATEGORY_KERNEL);
	track_append(collector, track_row(collector, thread),
		     (struct profile_sample){ time_ns, count, .count = 1, .stack = stack,
					      .series = series, .attributes = thread->attributes });
}

void track_settle_cpu(struct collector *collector, struct thread *thread, uint64_t cpu_total_ns)
{
	if (thread->row == NO_INDEX && !collector->options.keeps_quiet_threads)
		return;
	if (cpu_total_ns > thread->cpu_ns)
		track_add_sample(collector, thread, SERIES_CPU, thread->end_ns, NO_INDEX, 0,
				 cpu_total_ns);
	struct sample_vec *samples = &track_of(collector, thread)->samples;

	/* The last estimates ran ahead. */
	for (size_t i = samples->count; i-- > 0 && thread->cpu_ns > cpu_total_ns;) {
		uint64_t excess_ns = MIN(samples->items[i].cpu_ns, thread->cpu_ns - cpu_total_ns);

		samples->items[i].cpu_ns -= excess_ns;
		thread->cpu_ns -= excess_ns;
	}
}

void track_add_marker(struct collector *collector, uint32_t row, struct new_marker marker)
{
	marker.start_ns = chunk_time(collector, marker.start_ns);
	if (marker.end_ns != NO_TIME) {
		marker.end_ns = chunk_time(collector, marker.end_ns);
		if (marker.end_ns < marker.start_ns)
			return;
	}
	chunk_add_marker(collector->chunk, row, &marker);
}

static void mark_instant(struct collector *collector, uint32_t row, const char *name,
			 int64_t time_ns)
{
	if (is_in_chunk(collector, time_ns))
		track_add_marker(
			collector, row,
			(struct new_marker){ MARKER_PLAIN, name, time_ns, NO_TIME, NO_INDEX });
}

void track_finish_thread(struct collector *collector, struct thread *thread)
{
	if (thread->row == NO_INDEX && !collector->options.keeps_quiet_threads)
		return;
	struct profile_thread *track = track_of(collector, thread);
	const struct process *process = thread->process;
	uint64_t identity[] = { process->identity, thread->tid, thread->kernel_start_ns };
	/* The kernel cuts a name short, but a main thread's whole name is its process's. */
	bool is_cut = track->is_main && strlen(thread->name) == TASK_NAME_BYTES - 1 &&
		      text_starts_with(process->name, thread->name);

	track->identity = hash_bytes(identity, sizeof(identity));
	track->name =
		profile_intern(collector->chunk->profile, is_cut ? process->name : thread->name);
	track->start_ns = lifetime_bound(collector, thread->start_ns);
	track->end_ns = thread->end_ns == NO_TIME ? NO_TIME : chunk_time(collector, thread->end_ns);
	if (!track->is_main) {
		mark_instant(collector, thread->row, "Thread start", thread->start_ns);
		mark_instant(collector, thread->row, "Thread exit", thread->end_ns);
	}
	thread->row = NO_INDEX;
}

static char *describe_exit(const struct process *process)
{
	int code = process->exit_code;

	if (process->ended_by_exec)
		return xstrdup("replaced by exec");
	if (!WIFSIGNALED(code))
		return xasprintf("exit status %d", WEXITSTATUS(code));
	bool is_oom = process->is_oom_victim && WTERMSIG(code) == SIGKILL;

	return xasprintf("killed by signal %d%s", WTERMSIG(code),
			 is_oom ? " from " OOM_KILLER : "");
}

static void mark_process(struct collector *collector, const struct process *process,
			 const struct profile_process *row)
{
	const struct profile *profile = collector->chunk->profile;
	struct new_marker start = {
		MARKER_PROCESS,
		row->start_ns == NO_TIME ? "Process" : PROCESS_START_NAME,
		process->start_ns,
		NO_TIME,
		NO_INDEX,
		{ { .string = row->command_line },
		  { .task = latest_holder(&collector->pid_holders, row->parent_pid) },
		  { .string = profile_attribute(profile, row->attributes, ATTRIBUTE_CGROUP) },
		  { .string = profile_attribute(profile, row->attributes, ATTRIBUTE_CONTAINER) } },
	};

	track_add_marker(collector, process->first_thread_row, start);
	if (!is_in_chunk(collector, process->end_ns))
		return;
	AUTO_FREE char *status = describe_exit(process);

	track_add_marker(collector, process->first_thread_row,
			 (struct new_marker){ MARKER_EXIT,
					      PROCESS_EXIT_NAME,
					      process->end_ns,
					      NO_TIME,
					      NO_INDEX,
					      { text_value(collector->chunk, status) } });
}

void track_finish_process(struct collector *collector, struct process *process)
{
	struct profile *profile = collector->chunk->profile;

	if (process->row == NO_INDEX)
		return;
	struct profile_process *row = &profile->processes.items[process->row];

	row->identity = process->identity;
	row->name = profile_intern(profile, process->name);
	row->command_line = profile_intern(profile, process->command_line);
	row->attributes = owners_own_attributes(profile, process);
	published_name_keys(&collector->chunk->published, process->row, &process->context.keys);
	row->parent_pid = process->parent_pid;
	row->start_ns = lifetime_bound(collector, process->start_ns);
	row->end_ns = process->end_ns == NO_TIME ? NO_TIME : chunk_time(collector, process->end_ns);
	mark_process(collector, process, row);
	counters_finish(collector, process);
	process->row = process->first_thread_row = NO_INDEX;
}
