#include "profile/attributes.h"
#include "report/sections.h"

// clang-format off
#define USAGE_COLUMNS \
	{ "measured_ms", "CPU", CELL_MS, COLUMN_OF_OTHERS }, \
	{ NULL, "%", CELL_SHARE, COLUMN_OF_OTHERS }, \
	{ "cpu_ms", "CPU", CELL_MS }, \
	{ "cpu_share", "%", CELL_SHARE }, \
	{ "samples", "Samples", CELL_INTEGER, COLUMN_OF_TIME }, \
	{ "share", NULL, CELL_SHARE }, \
	{ "wait_ms", "Waiting", CELL_MS }
// clang-format on

static const struct result_column process_columns[] = {
	USAGE_COLUMNS,
	{ "threads", "Threads", CELL_INTEGER },
	{ "pid", "PID", CELL_INTEGER },
	{ "command_line", NULL, CELL_TEXT },
	{ "process", "Process", CELL_TEXT },
};

static const struct result_column thread_columns[] = {
	USAGE_COLUMNS,
	{ "pid", NULL, CELL_INTEGER },
	{ "tid", "TID", CELL_INTEGER },
	{ "process", "Process", CELL_TEXT },
	{ "thread", "Thread", CELL_TEXT },
};

static const struct result_column group_columns[] = {
	USAGE_COLUMNS,
	{ "value", NULL, CELL_TEXT },
	{ NULL, "Value", CELL_TEXT },
};

struct usage_vec VEC_OF(struct task_usage);

/* Begins a row of any of these tables. */
static void add_usage(struct result_table *table, const struct tally *tally,
		      const struct task_usage *usage)
{
	/* Rows are in the order of a measure that is not a time, and else in that of CPU time. */
	double other = series_is_time(tally->profile->measure) ? 0 : usage->weight.measured;

	result_add(table, NUMBER(other), NUMBER(share_of(other, tally->sum.measured)),
		   NUMBER(ns_to_ms(usage->cpu_ns)), NUMBER(share_of(usage->cpu_ns, tally->cpu_ns)),
		   NUMBER(usage->weight.measured),
		   NUMBER(share_of(usage->weight.measured, tally->sum.measured)),
		   NUMBER(weight_to_ms(tally->profile, usage->weight.wait)));
}

struct result_table processes_by_cpu(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("processes", "Processes", process_columns);
	AUTO_FREE struct task_usage *usages = xcalloc(profile->processes.count, sizeof(*usages));
	AUTO_FREE size_t *thread_counts = xcalloc(profile->processes.count, sizeof(size_t));

	for (size_t i = 0; i < profile->threads.count; i++) {
		uint32_t process = profile->threads.items[i].process;

		thread_counts[process] += !profile->threads.items[i].is_cpu_track;
		usages[process].cpu_ns += tally->threads[i].cpu_ns;
		weight_add(&usages[process].weight, tally->threads[i].weight);
	}
	for (size_t i = 0; i < profile->processes.count; i++) {
		const struct profile_process *process = &profile->processes.items[i];

		if (!thread_counts[i])
			continue;
		add_usage(&table, tally, &usages[i]);
		result_add(&table, NUMBER(thread_counts[i]), NUMBER(process->pid.number),
			   TEXT(profile_string(profile, process->command_line)),
			   TEXT(profile_string(profile, process->name)));
	}
	return table;
}

struct result_table threads_by_cpu(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("threads", "Threads", thread_columns);

	vec_for_each(thread, &profile->threads) {
		const struct profile_process *process = &profile->processes.items[thread->process];

		if (thread->is_cpu_track)
			continue;
		add_usage(&table, tally, &tally->threads[thread - profile->threads.items]);
		result_add(&table, NUMBER(process->pid.number), NUMBER(thread->tid.number),
			   TEXT(profile_string(profile, process->name)),
			   TEXT(profile_string(profile, thread->name)));
	}
	return table;
}

/* The first row is for no value, whose number wraps around to 0. */
static struct task_usage *usage_of(struct usage_vec *usages, uint32_t group)
{
	if (++group >= usages->count)
		vec_extend(usages, group + 1 - usages->count);
	return &usages->items[group];
}

/* The kernel accounts for whole threads, so the parts of a thread have their samples' time. */
static void add_to_groups(struct usage_vec *usages, struct grouping *grouping,
			  const struct tally *tally, const struct profile_thread *thread)
{
	if (!thread_is_divided_by(tally->profile, thread, grouping->key)) {
		const struct task_usage *whole =
			&tally->threads[thread - tally->profile->threads.items];
		struct task_usage *usage =
			usage_of(usages, grouping_find(grouping, thread, NO_ATTRIBUTES));

		usage->cpu_ns += whole->cpu_ns;
		weight_add(&usage->weight, whole->weight);
		return;
	}
	vec_for_each(sample, &thread->samples) {
		struct task_usage *usage =
			usage_of(usages, grouping_find(grouping, thread, sample->attributes));

		usage->cpu_ns += sample->series == SERIES_CPU ? sample->value : 0;
		weight_add(&usage->weight, sample_weight(tally, sample));
	}
}

struct result_table groups_by_cpu(const struct tally *tally, const char *key)
{
	struct result_table table = RESULT_TABLE_INIT("groups", NULL, group_columns);
	CLEANUP(grouping_deinit) struct grouping grouping = GROUPING_INIT(tally->profile, key);
	CLEANUP(vec_free) struct usage_vec usages = { 0 };
	struct tally of_groups = *tally;

	table.title = result_format(&table, "By %s", key);
	vec_for_each(thread, &tally->profile->threads)
		if (!thread->is_cpu_track)
			add_to_groups(&usages, &grouping, tally, thread);
	of_groups.cpu_ns = 0;
	vec_for_each(usage, &usages)
		of_groups.cpu_ns += usage->cpu_ns;
	vec_for_each(usage, &usages) {
		size_t row = usage - usages.items;
		const char *value = row ? result_format(&table, "%s",
							string_table_get(&grouping.values, row - 1))
					: NULL;

		if (!value && !usage->cpu_ns && !usage->weight.measured && !usage->weight.wait)
			continue;
		add_usage(&table, &of_groups, usage);
		result_add(&table, TEXT(value), TEXT(value ?: "(none)"));
	}
	if (!grouping.values.strings.count) {
		CLEANUP(string_vec_free)
		struct string_vec keys = profile_attribute_keys(tally->profile);
		AUTO_FREE char *list = string_vec_join(&keys, ", ");

		table.note = result_format(
			&table, "No sample has the attribute %s. The profile has %s.", key, list);
	}
	return table;
}
