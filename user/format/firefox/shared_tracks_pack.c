#include "format/firefox/shared_tracks.h"

#include <sys/param.h>

#include "model/markers.h"

/* A process is sampled for a moment after its exit, which may then be in the next window. */
enum {
	INTERVALS_AFTER_EXIT = 4
};

struct run {
	struct group_key {
		string_id name, cgroup;
	} group;
	struct profile_thread thread; /* owned */
	struct profile_process process;
};

struct packer {
	struct profile *profile;
	uint32_t process_schema, exit_schema, run_schema;
	VEC(struct run) runs;
	uint32_t last_id; /* no task has the id 0, so lanes and CPU tracks are "0.1", "0.2"... */
};

static bool is_marker(const struct profile_marker *marker, uint32_t schema, int64_t time_ns)
{
	return marker->schema == schema && schema != NO_INDEX && marker->start_ns == time_ns;
}

static int64_t last_time_ns(const struct profile_thread *thread)
{
	return MAX(thread->end_ns, vec_last(&thread->samples)->time_ns);
}

/* Whether a `Run` marker can say all there is to say of a process's only track. */
static bool fits_lane(const struct packer *packer, const struct profile_thread *thread)
{
	const struct profile *profile = packer->profile;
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
	       is_marker(&thread->markers.items[0], packer->process_schema, process->start_ns) &&
	       is_marker(&thread->markers.items[1], packer->exit_schema, process->end_ns) &&
	       last_time_ns(thread) + INTERVALS_AFTER_EXIT * profile->interval_ns < profile->end_ns;
}

/* Moves the threads that fit to `runs`, and flags their processes. */
static void take_runs(struct packer *packer, bool *is_taken)
{
	struct profile *profile = packer->profile;
	AUTO_FREE uint32_t *track_counts = xcalloc(profile->processes.count, sizeof(uint32_t));
	size_t kept = 0;

	vec_for_each(thread, &profile->threads) {
		track_counts[thread->process]++;
		if (!thread->tid.number)
			packer->last_id = MAX(packer->last_id, thread->tid.reuse);
	}
	vec_for_each(counter, &profile->counters)
		track_counts[counter->process] += counter->points.count > 0;
	vec_for_each(thread, &profile->threads) {
		struct profile_process process = profile->processes.items[thread->process];

		if (track_counts[thread->process] == 1 && fits_lane(packer, thread)) {
			is_taken[thread->process] = true;
			vec_push(
				&packer->runs,
				(struct run){ { process.name, process.cgroup }, *thread, process });
		} else {
			profile->threads.items[kept++] = *thread;
		}
	}
	profile->threads.count = kept;
}

static int compare_runs(const void *a, const void *b)
{
	const struct run *left = a, *right = b;

	return memcmp(&left->group, &right->group, sizeof(left->group))
		       ?: COMPARE(left->process.start_ns, right->process.start_ns)
		       ?: COMPARE(left->thread.process, right->thread.process);
}

static void add_group(struct packer *packer, const struct profile_process *member)
{
	vec_push(&packer->profile->processes,
		 (struct profile_process){ .pid = { 0, packer->last_id + 1 },
					   .name = member->name,
					   .command_line = NO_INDEX,
					   .cgroup = member->cgroup,
					   .container = member->container,
					   .start_ns = NO_TIME,
					   .end_ns = NO_TIME });
}

static int64_t busy_until_ns(const struct profile_thread *lane)
{
	return MAX(vec_last(&lane->markers)->end_ns, vec_last(&lane->samples)->time_ns);
}

/* The first of the latest group's lanes that is free for the run, or else a new one. */
static struct profile_thread *find_lane(struct packer *packer, size_t first_row,
					const struct run *run)
{
	struct profile *profile = packer->profile;

	for (size_t row = first_row; row < profile->threads.count; row++)
		if (busy_until_ns(&profile->threads.items[row]) < run->process.start_ns)
			return &profile->threads.items[row];
	struct profile_thread lane = {
		.tid = { 0, ++packer->last_id },
		.process = profile->processes.count - 1,
		.name = run->process.name,
		.is_main = first_row == profile->threads.count,
		.start_ns = NO_TIME,
		.end_ns = NO_TIME,
	};

	/* Clients ignore the CPU time of a track's first row. */
	vec_push(&lane.samples, run->thread.samples.items[0]);
	vec_push(&profile->threads, lane);
	return vec_last(&profile->threads);
}

static void add_run(struct packer *packer, struct profile_thread *lane, struct run *run)
{
	struct profile *profile = packer->profile;
	const struct profile_marker *markers = run->thread.markers.items;
	const union marker_value *known = profile->marker_values.items;
	union marker_value values[RUN_VALUE_COUNT] = {
		[RUN_STATUS] = known[markers[1].first_value],
		[RUN_PID] = { .task = run->process.pid },
		[RUN_PARENT] = known[markers[0].first_value + PROCESS_PARENT],
		[RUN_COMMAND_LINE] = { .string = run->process.command_line },
	};

	vec_push(&lane->markers,
		 (struct profile_marker){ .start_ns = run->process.start_ns,
					  .end_ns = run->process.end_ns,
					  .name = profile->schemas.items[packer->run_schema].name,
					  .schema = packer->run_schema,
					  .first_value = profile->marker_values.count,
					  .stack = NO_INDEX,
					  .phase = MARKER_INTERVAL });
	vec_append(&profile->marker_values, values, RUN_VALUE_COUNT);
	vec_append(&lane->samples, run->thread.samples.items + 1, run->thread.samples.count - 1);
	vec_free(&run->thread.samples);
	vec_free(&run->thread.markers);
}

void shared_tracks_pack(struct profile *profile)
{
	struct packer packer = { profile, markers_find_schema(profile, MARKER_PROCESS),
				 markers_find_schema(profile, MARKER_EXIT),
				 markers_find_schema(profile, MARKER_RUN) };
	AUTO_FREE bool *is_taken = xcalloc(profile->processes.count, sizeof(bool));
	size_t first_row = 0;

	take_runs(&packer, is_taken);
	profile_drop_processes(profile, is_taken);
	if (packer.runs.count && packer.run_schema == NO_INDEX)
		packer.run_schema = markers_add_schema(profile, MARKER_RUN);
	vec_sort(&packer.runs, compare_runs);
	vec_for_each(run, &packer.runs) {
		if (run == packer.runs.items ||
		    memcmp(&run->group, &run[-1].group, sizeof(run->group)) != 0) {
			add_group(&packer, &run->process);
			first_row = profile->threads.count;
		}
		add_run(&packer, find_lane(&packer, first_row, run), run);
	}
	vec_free(&packer.runs);
}
