/* The tables of a report. Each borrows from the tally's profile; result_sort() gives its order. */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

/* tasks.c: where the time went, by task. */
struct result_table processes_by_cpu(const struct tally *tally);
struct result_table threads_by_cpu(const struct tally *tally);

/* functions.c: by code. `is_chosen` says for each of the tally's functions whether it is meant. */
struct result_table functions_by_self(const struct tally *tally);
struct result_table functions_by_total(const struct tally *tally);
struct result_table time_by_label(const struct tally *tally);
struct result_table callers_of(const struct tally *tally, const bool *is_chosen);
struct result_table callees_of(const struct tally *tally, const bool *is_chosen);
struct result_table chosen_functions(const struct tally *tally, const bool *is_chosen);
/* Lines by self time; or, with `is_chosen`, those functions' lines by total time. */
struct result_table hot_lines(const struct tally *tally, const bool *is_chosen);

/* waits.c: from the samples of waiting, whose weights stay right when markers are thinned. */
struct result_table top_waits(const struct tally *tally);
/* From the `Blocked` and `Wakeup` markers. In both, threads of one name count as one. */
struct result_table top_wakers(const struct tally *tally);

/* markers.c: how often each marker occurs and how long it lasts. */
struct result_table marker_durations(const struct tally *tally);
