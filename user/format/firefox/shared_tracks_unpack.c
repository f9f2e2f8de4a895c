#include "format/firefox/shared_tracks.h"

#include "model/markers.h"

struct unpacker {
	struct profile *profile;
	uint32_t process_schema, exit_schema, run_schema;
	struct table pids; /* those in use */
};

static void add_instant(struct profile *profile, const char *name, uint32_t schema, int64_t time_ns,
			const union marker_value *values)
{
	vec_push(&vec_last(&profile->threads)->markers,
		 (struct profile_marker){ .start_ns = time_ns,
					  .name = profile_intern(profile, name),
					  .schema = schema,
					  .first_value = profile->marker_values.count,
					  .stack = NO_INDEX });
	vec_append(&profile->marker_values, values, profile->schemas.items[schema].fields.count);
}

/* `process` starts as the lane's. Adds the run's process, and its thread without samples. */
static struct error *add_run(struct unpacker *unpacker, struct profile_process process,
			     const struct profile_marker *run)
{
	struct profile *profile = unpacker->profile;
	union marker_value values[RUN_VALUE_COUNT];
	bool is_new;

	if (run->schema != unpacker->run_schema || run->phase != MARKER_INTERVAL)
		return error_new("it is corrupt: a lane has a marker that is no run");
	memcpy(values, &profile->marker_values.items[run->first_value], sizeof(values));
	process.pid = values[RUN_PID].task;
	table_intern(&unpacker->pids, &process.pid, &is_new);
	if (!is_new)
		return error_new("it is corrupt: two processes have the id %u", process.pid.number);
	int64_t identity[] = { profile->start_unix_ns, run->start_ns, process.pid.number };

	process.identity = hash_bytes(identity, sizeof(identity));
	process.command_line = values[RUN_COMMAND_LINE].string;
	process.parent_pid = values[RUN_PARENT].task.number;
	process.start_ns = run->start_ns;
	process.end_ns = run->end_ns;
	vec_push(&profile->processes, process);
	vec_push(&profile->threads,
		 (struct profile_thread){ .tid = process.pid,
					  .identity = process.identity,
					  .process = profile->processes.count - 1,
					  .name = process.name,
					  .is_main = true,
					  .start_ns = run->start_ns,
					  .end_ns = run->end_ns });
	add_instant(profile, PROCESS_START_NAME, unpacker->process_schema, run->start_ns,
		    (union marker_value[]){ values[RUN_COMMAND_LINE],
					    values[RUN_PARENT],
					    { .string = process.cgroup },
					    { .string = process.container } });
	add_instant(profile, PROCESS_EXIT_NAME, unpacker->exit_schema, run->end_ns,
		    &values[RUN_STATUS]);
	return NULL;
}

/* A row belongs to the latest run that has started. The lane's first only opens it. */
static struct error *unpack_lane(struct unpacker *unpacker, struct profile_thread lane)
{
	struct profile *profile = unpacker->profile;
	const struct profile_sample *rows = lane.samples.items;
	size_t next = 1;

	if (!lane.samples.count || rows[0].stack != NO_INDEX)
		return error_new("it is corrupt: a lane starts with a sample");
	vec_for_each(run, &lane.markers) {
		int64_t until_ns = run == vec_last(&lane.markers) ? INT64_MAX : run[1].start_ns;

		TRY(add_run(unpacker, profile->processes.items[lane.process], run));
		struct sample_vec *samples = &vec_last(&profile->threads)->samples;

		if (next < lane.samples.count && rows[next].time_ns < run->start_ns)
			return error_new("it is corrupt: a lane has a sample before its run");
		vec_push(samples,
			 (struct profile_sample){ .time_ns = run->start_ns, .stack = NO_INDEX });
		for (; next < lane.samples.count && rows[next].time_ns < until_ns; next++)
			vec_push(samples, rows[next]);
	}
	return NULL;
}

static bool is_lane(const struct unpacker *unpacker, const struct profile_thread *thread)
{
	return thread->markers.count && thread->markers.items[0].schema == unpacker->run_schema;
}

/* Removes the lanes, and the processes that only they belonged to. */
static void drop_lanes(struct unpacker *unpacker)
{
	struct profile *profile = unpacker->profile;
	AUTO_FREE bool *is_dropped = xcalloc(profile->processes.count, sizeof(bool));
	size_t kept = 0;

	vec_for_each(thread, &profile->threads) {
		if (!is_lane(unpacker, thread)) {
			profile->threads.items[kept++] = *thread;
			continue;
		}
		is_dropped[thread->process] = true;
		vec_free(&thread->samples);
		vec_free(&thread->markers);
	}
	profile->threads.count = kept;
	vec_for_each(thread, &profile->threads)
		is_dropped[thread->process] = false;
	profile_drop_processes(profile, is_dropped);
}

struct error *shared_tracks_unpack(struct profile *profile)
{
	struct unpacker unpacker = { profile, markers_find_schema(profile, MARKER_PROCESS),
				     markers_find_schema(profile, MARKER_EXIT),
				     markers_find_schema(profile, MARKER_RUN),
				     TABLE_INIT(struct task_id, struct task_id) };
	struct error *error = NULL;

	if (unpacker.run_schema == NO_INDEX || unpacker.process_schema == NO_INDEX ||
	    unpacker.exit_schema == NO_INDEX)
		return NULL;
	vec_for_each(process, &profile->processes)
		table_intern(&unpacker.pids, &process->pid, NULL);
	for (size_t row = 0, count = profile->threads.count; row < count && !error; row++)
		if (is_lane(&unpacker, &profile->threads.items[row]))
			error = unpack_lane(&unpacker, profile->threads.items[row]);
	drop_lanes(&unpacker);
	table_deinit(&unpacker.pids);
	return error;
}
