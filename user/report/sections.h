/* The tables of a report. Each borrows from the tally's profile; result_sort() gives its order. */
#pragma once

#include "report/origins.h"
#include "report/print.h"

/* For the tables that leave out more for a person than for a script, or that limit themselves. */
struct inquiry {
	const struct tally *tally;
	const struct report_style *style;
	struct origins origins;
};

static inline bool is_left_out(const struct inquiry *inquiry, uint32_t function)
{
	return !inquiry->style->as_json && inquiry->origins.is_passage[function];
}

/* The first column decides the order, and is not shown. */
// clang-format off
#define COST_COLUMNS \
	{ NULL, NULL, CELL_INTEGER }, \
	{ "self_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME }, \
	{ "total_samples", NULL, CELL_INTEGER, COLUMN_OF_TIME }, \
	{ "self_ms", "Self", CELL_MS, COLUMN_MEASURED }, \
	{ "self_share", "%", CELL_SHARE }, \
	{ "total_ms", "Total", CELL_MS, COLUMN_MEASURED }, \
	{ "total_share", "%", CELL_SHARE }
// clang-format on

/* tasks.c: where the time went, by task. */
struct result_table processes_by_cpu(const struct tally *tally);
struct result_table threads_by_cpu(const struct tally *tally);
struct result_table groups_by_cpu(const struct tally *tally, const char *key);

/* functions.c: by code. `is_chosen` says for each of the tally's functions whether it is meant. */
struct result_table functions_by_self(const struct tally *tally);
struct result_table functions_with_holders(const struct inquiry *inquiry);
struct result_table functions_by_total(const struct inquiry *inquiry);
struct result_table time_by_label(const struct tally *tally);
struct result_table callers_of(const struct tally *tally, const bool *is_chosen);
struct result_table callees_of(const struct tally *tally, const bool *is_chosen);
struct result_table chosen_functions(const struct tally *tally, const bool *is_chosen);
/* Lines by self time; or, with `is_chosen`, those functions' lines by total time. */
struct result_table hot_lines(const struct tally *tally, const bool *is_chosen);

/* tree.c and timeline.c: the tree of calls, and that of processes. */
struct result_table call_tree(const struct inquiry *inquiry);
struct result_table process_timeline(const struct inquiry *inquiry);

/* annotate.c: the chosen functions' code. What cannot be shown is told in the table's note. */
struct result_table annotated_source(const struct inquiry *inquiry, const bool *is_chosen);
struct result_table annotated_instructions(const struct inquiry *inquiry, const bool *is_chosen);

/* waits.c: from the samples of waiting, whose weights stay right when markers are thinned. */
struct result_table top_waits(const struct inquiry *inquiry);
struct result_table idle_threads(const struct inquiry *inquiry);
/* From the `Blocked` and `Wakeup` markers. In these, threads of one name count as one. */
struct result_table top_wakers(const struct inquiry *inquiry);

/* memory.c: each process's resident memory, and the code that allocated or first touched it. */
struct result_table memory_by_process(const struct inquiry *inquiry);
struct result_table memory_by_site(const struct inquiry *inquiry);

/* markers.c: how often each marker occurs and how long it lasts, and the longest. */
struct result_table marker_durations(const struct inquiry *inquiry);
struct result_table slowest_markers(const struct inquiry *inquiry);
