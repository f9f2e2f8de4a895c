#include "report/sections.h"

// clang-format off
#define USAGE_COLUMNS \
	{ "cpu_ms", "CPU", CELL_MS }, \
	{ "cpu_share", "%", CELL_SHARE }, \
	{ "samples", "Samples", CELL_INTEGER }, \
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

/* Begins a row of either table. */
static void add_usage(struct result_table *table, const struct tally *tally,
		      const struct task_usage *usage)
{
	result_add(table, NUMBER(ns_to_ms(usage->cpu_ns)),
		   NUMBER(share_of(usage->cpu_ns, tally->cpu_ns)), NUMBER(usage->weight.measured),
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
