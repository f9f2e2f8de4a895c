#include "report/sections.h"

#include <math.h>

#include "profile/spans.h"

static const struct result_column marker_columns[] = {
	{ "total_ms", "Total", CELL_MS },    { "count", "Count", CELL_INTEGER },
	{ "intervals", NULL, CELL_INTEGER }, { "median_ms", "Median", CELL_MS },
	{ "p99_ms", "99%", CELL_MS },	     { "max_ms", "Longest", CELL_MS },
	{ "marker", "Marker", CELL_TEXT },
};

struct marker_sum {
	string_id name;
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
	result_add(table, NUMBER(ns_to_ms(total_ns)), NUMBER(sum->count),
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

struct result_table marker_durations(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	struct result_table table = RESULT_TABLE_INIT("markers", "Markers", marker_columns);
	CLEANUP(table_deinit) struct table all = TABLE_INIT(string_id, struct marker_sum);
	CLEANUP(vec_free) struct span_vec losses = profile_marked_spans(profile, LOSS_MARKER);

	vec_for_each(thread, &profile->threads)
		if (!thread->is_cpu_track)
			vec_for_each(marker, &thread->markers)
				if (!marker_is_machine_wide(profile, marker))
					add_marker(table_add(&all, &marker->name, NULL), thread,
						   marker);
	table_for_each(struct marker_sum, sum, &all)
		add_row(&table, sum, profile_string(profile, sum->name));
	add_machine_row(&table, &profile->gaps, GAP_MARKER);
	add_machine_row(&table, &losses, LOSS_MARKER);
	return table;
}
