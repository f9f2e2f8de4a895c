/* Where the time went, by task. Each table is sorted, and borrows from the tally's profile. */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

struct result_table processes_by_cpu(const struct tally *tally);
struct result_table threads_by_cpu(const struct tally *tally);
