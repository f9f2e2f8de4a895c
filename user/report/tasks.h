/* Where the time went, by task. Each sheet is sorted, and borrows from the tally's profile. */
#pragma once

#include "report/sheet.h"
#include "report/tally.h"

struct sheet processes_by_cpu(const struct tally *tally);
struct sheet threads_by_cpu(const struct tally *tally);
