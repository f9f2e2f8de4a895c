/* Finding the function that somebody means by part of its name. */
#pragma once

#include "base/error.h"
#include "report/tally.h"

/* Marks the tally's functions that fit best, which must have one name but for their parameters. */
struct error *choose_functions(const struct tally *tally, const char *wanted, bool *is_chosen);
