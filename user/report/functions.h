/* Where the CPU time went, by code. Each table is sorted, and borrows from the tally's profile. */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

/* Lists of functions are long, and get their order from result_limit(). */
struct result_table functions_by_self(const struct tally *tally);
struct result_table functions_by_total(const struct tally *tally);
struct result_table time_by_label(const struct tally *tally);

/* The rest take, for each of the tally's functions, whether it is meant. */
struct result_table callers_of(const struct tally *tally, const bool *is_chosen);
struct result_table callees_of(const struct tally *tally, const bool *is_chosen);
struct result_table chosen_functions(const struct tally *tally, const bool *is_chosen);
/* Lines by self time; or, with `is_chosen`, those functions' lines by total time. */
struct result_table hot_lines(const struct tally *tally, const bool *is_chosen);
