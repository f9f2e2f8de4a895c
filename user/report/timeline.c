#include "report/sections.h"

#include <math.h>
#include <sys/param.h>

/* A step of the critical path that is shorter than this ranks with the processes beside it. */
#define NOTABLE_SHARE 0.01

enum {
	INDENT_LIMIT = 32
};

static const struct result_column timeline_columns[] = {
	{ "start_ms", "Start", CELL_MS },	{ "end_ms", "End", CELL_MS },
	{ "duration_ms", "Time", CELL_MS },	{ "cpu_ms", "CPU", CELL_MS },
	{ "critical_ms", "Critical", CELL_MS }, { "pid", "PID", CELL_INTEGER },
	{ "parent_pid", NULL, CELL_INTEGER },	{ "depth", NULL, CELL_INTEGER },
	{ "process", NULL, CELL_TEXT },		{ "command_line", NULL, CELL_TEXT },
	{ NULL, "Command", CELL_TEXT },
};

/* A process from its fork to its exit, whatever programs it ran. Times lie within the profile. */
struct run {
	const struct profile_process *first, *last;
	struct run *parent;
	VEC(struct run *) children; /* in order of start */
	double start_ms, end_ms, cpu_ms;
	double critical_ms; /* of the critical path, in this and not in a child; NaN if off it */
	double rank;
	size_t depth;
	bool is_shown;
};

/* Parents come before their children. It never grows, so runs can point at each other. */
struct run_vec VEC_OF(struct run);

static void runs_free(struct run_vec *runs)
{
	vec_for_each(run, runs)
		vec_free(&run->children);
	vec_free(runs);
}

static double length_ms(const struct run *run)
{
	return run->end_ms - run->start_ms;
}

static double time_ms(const struct profile *profile, int64_t time_ns, int64_t otherwise_ns)
{
	time_ns = time_ns == NO_TIME ? otherwise_ns : time_ns;
	return ns_to_ms((double)MIN(MAX(time_ns, profile->begin_ns), profile->end_ns) -
			profile->begin_ns);
}

static int compare_starts(const void *left, const void *right)
{
	const struct profile_process *a = ((const struct run *)left)->first;
	const struct profile_process *b = ((const struct run *)right)->first;

	return COMPARE(a->start_ns, b->start_ns)
		       ?: COMPARE(a->pid.number, b->pid.number) ?: COMPARE(a, b);
}

/* One run for each of the profile's processes that has a thread, in order of start. */
static struct run_vec list_programs(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct run_vec runs = { 0 };
	struct run *all = vec_extend(&runs, profile->processes.count);

	vec_for_each(thread, &profile->threads) {
		const struct profile_process *process = &profile->processes.items[thread->process];
		struct run *run = &all[thread->process];

		if (thread->is_cpu_track)
			continue;
		run->first = run->last = process;
		run->start_ms = time_ms(profile, process->start_ns, profile->begin_ns);
		run->end_ms =
			fmax(time_ms(profile, process->end_ns, profile->end_ns), run->start_ms);
		run->cpu_ms += ns_to_ms(tally->threads[thread - profile->threads.items].cpu_ns);
		run->critical_ms = NAN;
	}
	vec_keep(run, &runs, run->first);
	vec_sort(&runs, compare_starts);
	return runs;
}

struct holder {
	uint32_t pid;
	struct run *run;
};

/* Joins the programs of one process, and gives each process the latest holder of its parent's id.
 */
static void link_runs(struct run_vec *runs)
{
	CLEANUP(table_deinit) struct table holders = TABLE_INIT(uint32_t, struct holder);
	size_t kept = 0;

	vec_for_each(program, runs) {
		struct holder *own = table_add(&holders, &program->first->pid.number, NULL);
		const struct holder *parent = table_find(&holders, &program->first->parent_pid);

		if (own->run && own->run->last->end_ns != NO_TIME &&
		    own->run->last->end_ns == program->first->start_ns) {
			own->run->last = program->last;
			own->run->end_ms = program->end_ms;
			own->run->cpu_ms += program->cpu_ms;
			continue;
		}
		struct run *run = &runs->items[kept++];

		*run = *program;
		if (run->first->parent_pid && parent && parent->run &&
		    parent->run->end_ms >= run->start_ms) {
			run->parent = parent->run;
			run->depth = run->parent->depth + 1;
			vec_push(&run->parent->children, run);
		}
		own->run = run;
	}
	runs->count = kept;
}

/* The longest process with children that began or ended in the profile, as a command does. */
static struct run *find_job(const struct run_vec *runs)
{
	struct run *job = NULL;

	vec_for_each(run, runs)
		if (run->children.count &&
		    (run->first->start_ns != NO_TIME || run->last->end_ns != NO_TIME) &&
		    (!job || length_ms(run) > length_ms(job)))
			job = run;
	return job;
}

static int compare_ends(const void *a, const void *b)
{
	return COMPARE((*(struct run *const *)b)->end_ms, (*(struct run *const *)a)->end_ms);
}

/* A process waited for the child that ended last; that one's start, for the last to end before. */
static void follow_path(struct run *run)
{
	CLEANUP(vec_free) VEC(struct run *) by_end = { 0 };
	double until_ms = run->end_ms;

	vec_append(&by_end, run->children.items, run->children.count);
	vec_sort(&by_end, compare_ends);
	vec_for_each(each, &by_end) {
		struct run *child = *each;

		/* A child that is still running held up only a parent that is. */
		if (child->end_ms > until_ms ||
		    (child->last->end_ns == NO_TIME && run->last->end_ns != NO_TIME))
			continue;
		child->critical_ms = length_ms(child);
		run->critical_ms = fmax(run->critical_ms - child->critical_ms, 0);
		until_ms = child->start_ms;
	}
}

static int compare_ranks(const void *left, const void *right)
{
	const struct run *a = *(struct run *const *)left, *b = *(struct run *const *)right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a, b);
}

/* The path's longest steps, then the busiest processes; and with each, its ancestors. */
static void choose_runs(struct run_vec *runs, const struct run *job, size_t limit)
{
	CLEANUP(vec_free) VEC(struct run *) ranked = { 0 };

	vec_for_each(run, runs) {
		bool is_step = job && run->critical_ms > NOTABLE_SHARE * length_ms(job);

		run->rank = is_step ? run->critical_ms : -1 / (1 + run->cpu_ms);
		vec_push(&ranked, run);
	}
	vec_sort(&ranked, compare_ranks);
	for (size_t i = 0; i < ranked.count && (!limit || i < limit); i++)
		for (struct run *run = ranked.items[i]; run && !run->is_shown; run = run->parent)
			run->is_shown = true;
}

static void add_run(struct result_table *table, const struct profile *profile,
		    const struct run *run)
{
	const char *name = profile_string(profile, run->last->name);
	const char *command = profile_string(profile, run->last->command_line);

	result_add(table, NUMBER(run->first->start_ns == NO_TIME ? NAN : run->start_ms),
		   NUMBER(run->last->end_ns == NO_TIME ? NAN : run->end_ms), NUMBER(length_ms(run)),
		   NUMBER(run->cpu_ms), NUMBER(run->critical_ms), NUMBER(run->first->pid.number),
		   NUMBER(run->first->parent_pid ?: __builtin_nan("")), NUMBER(run->depth), TEXT(name),
		   TEXT(command),
		   TEXT(result_format(table, "%*s%s", (int)MIN(2 * run->depth, INDENT_LIMIT), "",
				      command ?: name ?: "-")));
}

struct result_table process_timeline(const struct inquiry *inquiry)
{
	struct result_table table = RESULT_TABLE_INIT("timeline", "Timeline", timeline_columns);
	CLEANUP(runs_free) struct run_vec runs = list_programs(inquiry->tally);
	CLEANUP(vec_free) VEC(struct run *) pending = { 0 };

	link_runs(&runs);
	for (size_t i = runs.count; i--;)
		if (!runs.items[i].parent)
			vec_push(&pending, &runs.items[i]);
	if (inquiry->style->is_merged || pending.count == runs.count)
		return table;
	struct run *job = find_job(&runs);

	if (job)
		job->critical_ms = length_ms(job);
	vec_for_each(run, &runs)
		if (!isnan(run->critical_ms))
			follow_path(run);
	choose_runs(&runs, job, inquiry->style->row_limit);
	while (pending.count) {
		const struct run *run = pending.items[--pending.count];

		if (run->is_shown)
			add_run(&table, inquiry->tally->profile, run);
		for (size_t i = run->children.count; i--;)
			vec_push(&pending, run->children.items[i]);
	}
	table.is_arranged = true;
	table.omitted_rows = runs.count - result_row_count(&table);
	if (job)
		table.note = result_format(&table,
					   "Critical is each process's own part of the chain that "
					   "made process %u take %s. "
					   "The chain is inferred from starts and ends.",
					   job->first->pid.number,
					   number_text(CELL_MS, length_ms(job)).text);
	return table;
}
