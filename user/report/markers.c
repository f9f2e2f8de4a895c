#include "report/sections.h"

#include <math.h>

#include "profile/intervals.h"
#include "profile/spans.h"

enum {
	/* Unless more are asked for: a profile may have millions of markers. */
	SLOWEST_LIMIT = 1000
};

static const struct result_column marker_columns[] = {
	{ NULL, NULL, CELL_INTEGER }, /* whether it comes first */
	{ "total_ms", "Total", CELL_MS },    { "count", "Count", CELL_INTEGER },
	{ "intervals", NULL, CELL_INTEGER }, { "median_ms", "Median", CELL_MS },
	{ "p99_ms", "99%", CELL_MS },	     { "max_ms", "Longest", CELL_MS },
	{ "marker", "Marker", CELL_TEXT },
};

static const struct result_column slowest_columns[] = {
	{ "duration_ms", "Time", CELL_MS }, { "start_ms", "Start", CELL_MS },
	{ "pid", NULL, CELL_INTEGER },	    { "tid", "TID", CELL_INTEGER },
	{ "process", NULL, CELL_TEXT },	    { "thread", "Thread", CELL_TEXT },
	{ "marker", NULL, CELL_TEXT },	    { "rank", NULL, CELL_INTEGER },
	{ NULL, "Marker", CELL_TEXT },	    { "text", "Text", CELL_TEXT },
};

struct marker_sum {
	string_id name;
	bool comes_first;
	uint64_t count;
	struct u64_vec durations_ns;
	/* The starts that have not ended yet, which all belong to one thread. */
	const struct profile_thread *thread;
	VEC(int64_t) open_ns;
};

static void add_duration(struct marker_sum *sum, int64_t start_ns, int64_t end_ns)
{
	if (end_ns >= start_ns)
		vec_push(&sum->durations_ns, (uint64_t)end_ns - start_ns);
}

/* Half of an interval counts as an occurrence, but has no duration. */
static void add_marker(struct marker_sum *sum, const struct profile_thread *thread,
		       const struct profile_marker *marker)
{
	if (sum->thread != thread)
		sum->open_ns.count = 0;
	sum->thread = thread;
	if (marker->phase == MARKER_END && sum->open_ns.count) {
		add_duration(sum, sum->open_ns.items[--sum->open_ns.count], marker->end_ns);
		return;
	}
	sum->count++;
	if (marker->phase == MARKER_INTERVAL)
		add_duration(sum, marker->start_ns, marker->end_ns);
	else if (marker->phase == MARKER_START)
		vec_push(&sum->open_ns, marker->start_ns);
}

static int compare_durations(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The smallest value that at least this many percent of them do not exceed. */
static double percentile_ms(const struct u64_vec *sorted_ns, size_t percent)
{
	if (!sorted_ns->count)
		return NAN;
	size_t rank = (sorted_ns->count * percent - 1) / 100;

	return ns_to_ms(sorted_ns->items[rank]);
}

/* Releases the sum. */
static void add_row(struct result_table *table, struct marker_sum *sum, const char *name)
{
	struct u64_vec *durations_ns = &sum->durations_ns;
	double total_ns = 0;

	vec_sort(durations_ns, compare_durations);
	vec_for_each(duration_ns, durations_ns)
		total_ns += *duration_ns;
	result_add(table, NUMBER(sum->comes_first), NUMBER(ns_to_ms(total_ns)), NUMBER(sum->count),
		   NUMBER(durations_ns->count), NUMBER(percentile_ms(durations_ns, 50)),
		   NUMBER(percentile_ms(durations_ns, 99)),
		   NUMBER(percentile_ms(durations_ns, 100)), TEXT(name));
	vec_free(durations_ns);
	vec_free(&sum->open_ns);
}

static void add_machine_row(struct result_table *table, const struct span_vec *spans,
			    const char *name)
{
	struct marker_sum sum = { .count = spans->count };

	vec_for_each(span, spans)
		add_duration(&sum, span->start_ns, span->end_ns);
	if (sum.count)
		add_row(table, &sum, name);
}

struct result_table marker_durations(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->tally->profile;
	struct result_table table = RESULT_TABLE_INIT("markers", "Markers", marker_columns);
	CLEANUP(table_deinit) struct table all = TABLE_INIT(string_id, struct marker_sum);
	CLEANUP(vec_free) struct span_vec losses = profile_marked_spans(profile, LOSS_MARKER);

	vec_for_each(thread, &profile->threads) {
		vec_for_each(marker, &thread->markers) {
			if (thread->is_cpu_track || marker_is_machine_wide(profile, marker))
				continue;
			struct marker_sum *sum = table_add(&all, &marker->name, NULL);

			if (!sum->count && !inquiry->style->as_json)
				sum->comes_first = !marker_is_routine(profile, marker);
			add_marker(sum, thread, marker);
		}
	}
	table_for_each(struct marker_sum, sum, &all)
		add_row(&table, sum, profile_string(profile, sum->name));
	add_machine_row(&table, &profile->gaps, GAP_MARKER);
	add_machine_row(&table, &losses, LOSS_MARKER);
	return table;
}

struct result_table slowest_markers(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->tally->profile;
	struct result_table table =
		RESULT_TABLE_INIT("slowest", "Slowest markers", slowest_columns);
	CLEANUP(vec_free) struct ranked_marker_vec ranked = profile_rank_intervals(profile);
	AUTO_FREE uint32_t *ranks = xcalloc(profile->strings.strings.count, sizeof(uint32_t));
	size_t limit = inquiry->style->row_limit ?: SLOWEST_LIMIT;

	for (size_t i = 0; i < ranked.count && i < limit; i++) {
		const struct profile_marker *marker = ranked.items[i].marker;
		const struct profile_thread *thread = ranked.items[i].thread;
		const struct profile_process *process = &profile->processes.items[thread->process];
		const char *name = profile_string(profile, marker->name);
		uint32_t rank = ++ranks[marker->name];

		result_add(&table, NUMBER(ns_to_ms((double)marker->end_ns - marker->start_ns)),
			   NUMBER(ns_to_ms((double)marker->start_ns - profile->begin_ns)),
			   NUMBER(process->pid.number), NUMBER(thread->tid.number),
			   TEXT(profile_string(profile, process->name)),
			   TEXT(profile_string(profile, thread->name)), TEXT(name), NUMBER(rank),
			   TEXT(result_format(&table, "%s#%u", name, rank)),
			   TEXT(profile_string(profile, marker_text(profile, marker, NULL))));
	}
	table.is_arranged = true;
	table.omitted_rows = ranked.count - result_row_count(&table);
	return table;
}
