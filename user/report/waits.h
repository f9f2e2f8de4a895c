/*
 * Where threads waited, and who woke them. Threads of one name count as one. Each table is sorted,
 * and borrows from the tally's profile.
 */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

/* From the off-CPU samples, whose weights stay right when markers are thinned. */
struct result_table top_waits(const struct tally *tally);
/* From the `Blocked` and `Wakeup` markers. */
struct result_table top_wakers(const struct tally *tally);
