/* Where the CPU time went, by code. Each sheet is sorted, and borrows from the tally's profile. */
#pragma once

#include "report/sheet.h"
#include "report/tally.h"

/* Lists of functions are long, and get their order from sheet_limit(). */
struct sheet functions_by_self(const struct tally *tally);
struct sheet functions_by_total(const struct tally *tally);
struct sheet time_by_label(const struct tally *tally);

/* The rest take, for each of the tally's functions, whether it is meant. */
struct sheet callers_of(const struct tally *tally, const bool *is_chosen);
struct sheet callees_of(const struct tally *tally, const bool *is_chosen);
struct sheet chosen_functions(const struct tally *tally, const bool *is_chosen);
/* Lines by self time; or, with `is_chosen`, those functions' lines by total time. */
struct sheet hot_lines(const struct tally *tally, const bool *is_chosen);
