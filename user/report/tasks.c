#include "report/tasks.h"

static const struct result_column process_columns[] = {
	{ "cpu_ms", "CPU", CELL_MS },		{ "samples", "Samples", CELL_INTEGER },
	{ "share", "%", CELL_SHARE },		{ "wait_ms", "Waiting", CELL_MS },
	{ "threads", "Threads", CELL_INTEGER }, { "pid", "PID", CELL_INTEGER },
	{ "command_line", NULL, CELL_TEXT },	{ "process", "Process", CELL_TEXT },
};

static const struct result_column thread_columns[] = {
	{ "cpu_ms", "CPU", CELL_MS },	     { "samples", "Samples", CELL_INTEGER },
	{ "share", "%", CELL_SHARE },	     { "wait_ms", "Waiting", CELL_MS },
	{ "pid", NULL, CELL_INTEGER },	     { "tid", "TID", CELL_INTEGER },
	{ "process", "Process", CELL_TEXT }, { "thread", "Thread", CELL_TEXT },
};

struct usage {
	double cpu_ns; /* by the kernel's accounting */
	struct weight weight;
	size_t thread_count;
};

static void add_thread(struct usage *usage, const struct tally *tally,
		       const struct profile_thread *thread)
{
	usage->thread_count++;
	vec_for_each(sample, &thread->samples) {
		/* The first row's CPU time was used before it, and clients ignore it too. */
		if (sample != thread->samples.items)
			usage->cpu_ns += sample->cpu_ns;
		weight_add(&usage->weight, sample_weight(tally, sample));
	}
}

/* Begins a row of either table. */
static void add_usage(struct result_table *table, const struct tally *tally,
		      const struct usage *usage)
{
	result_add(table, NUMBER(ns_to_ms(usage->cpu_ns)), NUMBER(usage->weight.measured),
		   NUMBER(share_of(usage->weight.measured, tally->sum.measured)),
		   NUMBER(weight_to_ms(tally->profile, usage->weight.wait)));
}

struct result_table processes_by_cpu(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("processes", "Processes", process_columns);
	AUTO_FREE struct usage *usages = xcalloc(profile->processes.count, sizeof(*usages));

	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			add_thread(&usages[thread->process], tally, thread);
	for (size_t i = 0; i < profile->processes.count; i++) {
		const struct profile_process *process = &profile->processes.items[i];

		if (!usages[i].thread_count)
			continue;
		add_usage(&table, tally, &usages[i]);
		result_add(&table, NUMBER(usages[i].thread_count), NUMBER(process->pid.number),
			   TEXT(profile_string(profile, process->command_line)),
			   TEXT(profile_string(profile, process->name)));
	}
	result_sort(&table);
	return table;
}

struct result_table threads_by_cpu(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("threads", "Threads", thread_columns);

	vec_for_each(thread, &profile->threads) {
		const struct profile_process *process = &profile->processes.items[thread->process];
		struct usage usage = { 0 };

		if (thread->is_cpu_track)
			continue;
		add_thread(&usage, tally, thread);
		add_usage(&table, tally, &usage);
		result_add(&table, NUMBER(process->pid.number), NUMBER(thread->tid.number),
			   TEXT(profile_string(profile, process->name)),
			   TEXT(profile_string(profile, thread->name)));
	}
	result_sort(&table);
	return table;
}
