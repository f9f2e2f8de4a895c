#include "format/firefox/shared_tracks.h"

#include <sys/param.h>

#include "model/markers.h"
#include "profile/merge.h"

/* A process is sampled for a moment after its exit, which may then be in the next window. */
enum {
	INTERVALS_AFTER_EXIT = 4
};

struct sharer {
	struct profile *profile;
	uint32_t process_schema, exit_schema, run_schema;
	uint32_t last_id; /* no task has the id 0, so shared and CPU tracks are "0.1", "0.2"... */
};

struct run {
	struct profile_process process;
	uint32_t thread;
};

static struct sharer sharer_of(struct profile *profile)
{
	return (struct sharer){ profile, markers_find_schema(profile, MARKER_PROCESS),
				markers_find_schema(profile, MARKER_EXIT),
				markers_find_schema(profile, MARKER_RUN) };
}

static void add_marker(struct profile *profile, struct profile_thread *thread,
		       struct profile_marker marker, const union marker_value *values)
{
	marker.first_value = profile->marker_values.count;
	marker.stack = NO_INDEX;
	vec_push(&thread->markers, marker);
	vec_append(&profile->marker_values, values,
		   profile->schemas.items[marker.schema].fields.count);
}

static bool is_marker(const struct profile_marker *marker, uint32_t schema, int64_t time_ns)
{
	return marker->schema == schema && schema != NO_INDEX && marker->start_ns == time_ns;
}

static int64_t busy_until_ns(const struct profile_thread *thread)
{
	return MAX(MAX(thread->end_ns, vec_last(&thread->markers)->end_ns),
		   vec_last(&thread->samples)->time_ns);
}

/* Whether a `Run` marker can say all there is to say of a process's only track. */
static bool can_share(const struct sharer *sharer, const struct profile_thread *thread)
{
	const struct profile *profile = sharer->profile;
	const struct profile_process *process = &profile->processes.items[thread->process];
	const struct profile_sample *first = thread->samples.items;

	if (process->start_ns == NO_TIME || process->end_ns < process->start_ns ||
	    thread->start_ns != process->start_ns || thread->end_ns != process->end_ns)
		return false;
	if (!thread->is_main || thread->name != process->name || !process->pid.number ||
	    memcmp(&thread->tid, &process->pid, sizeof(thread->tid)) != 0)
		return false;
	if (thread->samples.count < 2 || first->time_ns != thread->start_ns ||
	    first->stack != NO_INDEX || first->cpu_ns)
		return false;
	return thread->markers.count == 2 &&
	       is_marker(&thread->markers.items[0], sharer->process_schema, process->start_ns) &&
	       is_marker(&thread->markers.items[1], sharer->exit_schema, process->end_ns) &&
	       busy_until_ns(thread) + INTERVALS_AFTER_EXIT * profile->interval_ns <
		       profile->end_ns;
}

static int compare_groups(const struct run *left, const struct run *right)
{
	return COMPARE(left->process.name, right->process.name)
		       ?: COMPARE(left->process.attributes, right->process.attributes);
}

static int compare_runs(const void *a, const void *b)
{
	const struct run *left = a, *right = b;

	return compare_groups(left, right) ?: COMPARE(left->process.start_ns, right->process.start_ns)
		       ?: COMPARE(left->thread, right->thread);
}

/* The first of a group's tracks, from `first_row` on, that is free for the run; or a new one. */
static struct profile_thread *find_track(struct sharer *sharer, size_t first_row,
					 const struct profile_process *run)
{
	struct profile *profile = sharer->profile;

	for (size_t row = first_row; row < profile->threads.count; row++)
		if (busy_until_ns(&profile->threads.items[row]) < run->start_ns)
			return &profile->threads.items[row];
	struct profile_thread track = {
		.tid = { 0, ++sharer->last_id },
		.name = run->name,
		.is_main = first_row == profile->threads.count,
		.start_ns = NO_TIME,
		.end_ns = NO_TIME,
	};

	if (track.is_main)
		vec_push(&profile->processes,
			 (struct profile_process){ .pid = track.tid,
						   .name = run->name,
						   .command_line = NO_INDEX,
						   .attributes = run->attributes,
						   .start_ns = NO_TIME,
						   .end_ns = NO_TIME });
	track.process = profile->processes.count - 1;
	/* Clients ignore the CPU time of a track's first row. */
	vec_push(&track.samples, (struct profile_sample){ run->start_ns, .stack = NO_INDEX });
	vec_push(&profile->threads, track);
	return vec_last(&profile->threads);
}

static void pack_run(struct sharer *sharer, struct profile_thread *track, const struct run *run)
{
	struct profile *profile = sharer->profile;
	struct profile_thread *own = &profile->threads.items[run->thread];
	const union marker_value *known = profile->marker_values.items;
	union marker_value values[RUN_VALUE_COUNT] = {
		[RUN_STATUS] = known[own->markers.items[1].first_value],
		[RUN_PID] = { .task = run->process.pid },
		[RUN_PARENT] = known[own->markers.items[0].first_value + PROCESS_PARENT],
		[RUN_COMMAND_LINE] = { .string = run->process.command_line },
	};

	add_marker(profile, track,
		   (struct profile_marker){ run->process.start_ns, run->process.end_ns,
					    profile->schemas.items[sharer->run_schema].name,
					    sharer->run_schema, .phase = MARKER_INTERVAL },
		   values);
	vec_append(&track->samples, own->samples.items + 1, own->samples.count - 1);
	own->process = NO_INDEX;
}

void shared_tracks_pack(struct profile *profile)
{
	struct sharer sharer = sharer_of(profile);
	AUTO_FREE uint32_t *track_counts = xcalloc(profile->processes.count, sizeof(uint32_t));
	CLEANUP(vec_free) VEC(struct run) runs = { 0 };
	size_t first_row = 0;

	vec_for_each(thread, &profile->threads) {
		track_counts[thread->process]++;
		if (!thread->tid.number)
			sharer.last_id = MAX(sharer.last_id, thread->tid.reuse);
	}
	vec_for_each(counter, &profile->counters)
		track_counts[counter->process] += counter->points.count > 0;
	vec_for_each(thread, &profile->threads)
		if (track_counts[thread->process] == 1 && can_share(&sharer, thread))
			vec_push(&runs, (struct run){ profile->processes.items[thread->process],
						      thread - profile->threads.items });
	if (runs.count && sharer.run_schema == NO_INDEX)
		sharer.run_schema = markers_add_schema(profile, MARKER_RUN);
	vec_sort(&runs, compare_runs);
	vec_for_each(run, &runs) {
		if (run == runs.items || compare_groups(run, run - 1))
			first_row = profile->threads.count;
		pack_run(&sharer, find_track(&sharer, first_row, &run->process), run);
	}
	profile_drop_threads(profile);
}

/* `process` starts as the shared track's. Adds the run's, and its thread without samples. */
static struct error *unpack_run(const struct sharer *sharer, struct profile_process process,
				const struct profile_marker *run, struct table *pids)
{
	struct profile *profile = sharer->profile;
	union marker_value values[RUN_VALUE_COUNT];
	bool is_new;

	if (run->schema != sharer->run_schema || run->phase != MARKER_INTERVAL)
		return error_new("it is corrupt: a shared track has a marker other than Run");
	memcpy(values, &profile->marker_values.items[run->first_value], sizeof(values));
	process.pid = values[RUN_PID].task;
	table_intern(pids, &process.pid, &is_new);
	if (!is_new)
		return error_new("it is corrupt: two processes have the id %u", process.pid.number);
	union marker_value description[] = {
		values[RUN_COMMAND_LINE],
		values[RUN_PARENT],
		{ .string = profile_attribute(profile, process.attributes, ATTRIBUTE_CGROUP) },
		{ .string = profile_attribute(profile, process.attributes, ATTRIBUTE_CONTAINER) },
	};

	process.command_line = values[RUN_COMMAND_LINE].string;
	process.parent_pid = values[RUN_PARENT].task.number;
	process.start_ns = run->start_ns;
	process.end_ns = run->end_ns;
	process.identity = brief_process_identity(profile, &process);
	struct profile_thread thread = {
		process.pid,	 process.identity,	    profile->processes.count, process.name,
		.is_main = true, .start_ns = run->start_ns, .end_ns = run->end_ns
	};

	vec_push(&thread.samples, (struct profile_sample){ run->start_ns, .stack = NO_INDEX });
	add_marker(profile, &thread,
		   (struct profile_marker){ run->start_ns, 0,
					    profile_intern(profile, PROCESS_START_NAME),
					    sharer->process_schema },
		   description);
	add_marker(profile, &thread,
		   (struct profile_marker){ run->end_ns, 0,
					    profile_intern(profile, PROCESS_EXIT_NAME),
					    sharer->exit_schema },
		   &values[RUN_STATUS]);
	vec_push(&profile->processes, process);
	vec_push(&profile->threads, thread);
	return NULL;
}

/* A row belongs to the latest run that has started. The track's first only opens it. */
static struct error *unpack_track(const struct sharer *sharer, struct profile_thread track,
				  struct table *pids)
{
	struct profile *profile = sharer->profile;
	const struct profile_sample *rows = track.samples.items;
	size_t next = 1;

	if (!track.samples.count || rows[0].stack != NO_INDEX)
		return error_new("it is corrupt: a shared track starts with a sample");
	vec_for_each(run, &track.markers) {
		int64_t until_ns = run == vec_last(&track.markers) ? INT64_MAX : run[1].start_ns;

		TRY(unpack_run(sharer, profile->processes.items[track.process], run, pids));
		if (next < track.samples.count && rows[next].time_ns < run->start_ns)
			return error_new(
				"it is corrupt: a shared track has a sample before its run");
		for (; next < track.samples.count && rows[next].time_ns < until_ns; next++)
			vec_push(&vec_last(&profile->threads)->samples, rows[next]);
	}
	return NULL;
}

struct error *shared_tracks_unpack(struct profile *profile)
{
	struct sharer sharer = sharer_of(profile);
	CLEANUP(table_deinit) struct table pids = TABLE_INIT(struct task_id, struct task_id);

	if (sharer.run_schema == NO_INDEX || sharer.process_schema == NO_INDEX ||
	    sharer.exit_schema == NO_INDEX)
		return NULL;
	vec_for_each(process, &profile->processes)
		table_intern(&pids, &process->pid, NULL);
	for (size_t row = 0, count = profile->threads.count; row < count; row++) {
		struct profile_thread track = profile->threads.items[row];

		if (!track.markers.count || track.markers.items[0].schema != sharer.run_schema)
			continue;
		TRY(unpack_track(&sharer, track, &pids));
		profile->threads.items[row].process = NO_INDEX;
	}
	profile_drop_threads(profile);
	return NULL;
}
