/* Joins the tracks of like-named processes and threads; see merge.h. */
#include "profile/merge.h"

#include "profile/attributes.h"

struct process_name {
	string_id name, service;
};

struct thread_key {
	uint32_t process;
	string_id name;
	uint32_t is_cpu_track;
};

struct counter_key {
	uint32_t kind, process;
};

/* NO_TIME is the smallest time, and as an end it stands for the latest. */
static void widen_lifetime(int64_t *start_ns, int64_t *end_ns, int64_t other_start_ns,
			   int64_t other_end_ns)
{
	if (other_start_ns < *start_ns)
		*start_ns = other_start_ns;
	if (*end_ns != NO_TIME && (other_end_ns == NO_TIME || other_end_ns > *end_ns))
		*end_ns = other_end_ns;
}

static uint32_t if_equal(uint32_t a, uint32_t b, uint32_t otherwise)
{
	return a == b ? a : otherwise;
}

static uint32_t common_attributes(struct profile *profile, uint32_t set, uint32_t other)
{
	if (set == NO_ATTRIBUTES || set == other)
		return set;
	struct profile_attributes first = *profile_attributes(profile, set);
	const char *key = profile_string(profile, first.key);

	return profile_set_attribute(
		profile, common_attributes(profile, first.rest, other), key,
		if_equal(first.value, profile_attribute(profile, other, key), NO_INDEX));
}

/* Takes the new row of each process. */
static void merge_processes(struct profile *profile, const uint32_t *rows)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->processes.count; i++) {
		struct profile_process process = profile->processes.items[i];
		struct profile_process *merged = &profile->processes.items[rows[i]];

		if (rows[i] == kept) {
			profile->processes.items[kept++] = process;
			continue;
		}
		widen_lifetime(&merged->start_ns, &merged->end_ns, process.start_ns,
			       process.end_ns);
		merged->command_line =
			if_equal(merged->command_line, process.command_line, NO_INDEX);
		merged->attributes =
			common_attributes(profile, merged->attributes, process.attributes);
		merged->parent_pid = if_equal(merged->parent_pid, process.parent_pid, 0);
	}
	profile->processes.count = kept;
}

static void absorb_thread(struct profile_thread *merged, struct profile_thread *thread)
{
	widen_lifetime(&merged->start_ns, &merged->end_ns, thread->start_ns, thread->end_ns);
	merged->is_main |= thread->is_main;
	vec_append(&merged->samples, thread->samples.items, thread->samples.count);
	vec_append(&merged->markers, thread->markers.items, thread->markers.count);
	thread_deinit(thread);
}

static void merge_threads(struct profile *profile, const uint32_t *process_rows)
{
	CLEANUP(table_deinit) struct table keys = TABLE_INIT(struct thread_key, struct thread_key);
	AUTO_FREE bool *has_main = xcalloc(profile->processes.count, sizeof(bool));

	vec_for_each(thread, &profile->threads) {
		struct thread_key key = { process_rows[thread->process], thread->name,
					  thread->is_cpu_track };
		bool is_new;
		struct profile_thread *merged =
			&profile->threads.items[table_intern(&keys, &key, &is_new)];

		thread->process = key.process;
		thread->is_main &= !has_main[key.process];
		has_main[key.process] |= thread->is_main;
		if (is_new)
			*merged = *thread;
		else
			absorb_thread(merged, thread);
	}
	profile->threads.count = keys.count;
	vec_for_each(thread, &profile->threads)
		profile_sort_samples(&thread->samples);
}

/* Changes, unlike levels, can be pooled. A process gives its memory back when it ends. */
static void levels_to_changes(struct profile_counter *counter, int64_t process_end_ns)
{
	if (!counter->points.count)
		return;
	int64_t last_ns = vec_last(&counter->points)->time_ns;

	if (counter->kind == COUNTER_MEMORY && process_end_ns != NO_TIME)
		vec_push(&counter->points,
			 (struct counter_point){ process_end_ns > last_ns ? process_end_ns
									  : last_ns });
	for (size_t i = counter->points.count - 1; i; i--)
		counter->points.items[i].level -= counter->points.items[i - 1].level;
}

static int compare_points(const void *a, const void *b)
{
	return COMPARE(((const struct counter_point *)a)->time_ns,
		       ((const struct counter_point *)b)->time_ns);
}

/* Leaves one point for each time, so that the order of simultaneous changes does not show. */
static void changes_to_levels(struct profile_counter *counter)
{
	uint64_t level = 0;
	size_t kept = 0;

	vec_sort(&counter->points, compare_points);
	vec_for_each(point, &counter->points) {
		level += point->level;
		if (kept && counter->points.items[kept - 1].time_ns == point->time_ns)
			kept--;
		counter->points.items[kept++] = (struct counter_point){ point->time_ns, level };
	}
	counter->points.count = kept;
}

static void merge_counters(struct profile *profile, const uint32_t *process_rows)
{
	CLEANUP(table_deinit)
	struct table keys = TABLE_INIT(struct counter_key, struct counter_key);

	vec_for_each(counter, &profile->counters) {
		struct counter_key key = { counter->kind, process_rows[counter->process] };
		bool is_new;
		struct profile_counter *merged =
			&profile->counters.items[table_intern(&keys, &key, &is_new)];

		levels_to_changes(counter, profile->processes.items[counter->process].end_ns);
		counter->process = key.process;
		if (is_new) {
			*merged = *counter;
			continue;
		}
		vec_append(&merged->points, counter->points.items, counter->points.count);
		vec_free(&counter->points);
	}
	profile->counters.count = keys.count;
	vec_for_each(counter, &profile->counters)
		changes_to_levels(counter);
}

void profile_merge_by_name(struct profile *profile)
{
	CLEANUP(table_deinit)
	struct table names = TABLE_INIT(struct process_name, struct process_name);
	AUTO_FREE uint32_t *process_rows = xcalloc(profile->processes.count, sizeof(uint32_t));

	for (size_t i = 0; i < profile->processes.count; i++) {
		const struct profile_process *process = &profile->processes.items[i];
		struct process_name key = { process->name,
					    profile_attribute(profile, process->attributes,
							      ATTRIBUTE_SERVICE) };

		process_rows[i] = table_intern(&names, &key, NULL);
	}
	merge_threads(profile, process_rows);
	merge_counters(profile, process_rows);
	merge_processes(profile, process_rows);
}
