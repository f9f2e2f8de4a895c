/* Finding the function that somebody means by part of its name. */
#pragma once

#include "base/error.h"
#include "report/tally.h"

/* How well a name fits. Higher is better, and 0 is not at all. */
int function_fit(const char *name, const char *wanted);
/* Fails unless the names are one but for their parameters. */
struct error *check_one_function(const struct string_vec *fitting, const char *wanted);
/* Marks the tally's functions that fit best, which must have one name but for their parameters. */
struct error *choose_functions(const struct tally *tally, const char *wanted, bool *is_chosen);
