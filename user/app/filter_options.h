/* The flags that pick part of a profile, shared by the commands that read one. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "profile/filter.h"

/*
 * Child parsers, whose input is a zeroed `struct profile_filter`. The first has all the flags. The
 * second lacks --from and --to, for a command that gives those another meaning.
 */
extern const struct argp filter_argp;
extern const struct argp task_filter_argp;

/* Takes the texts of --from and --to, of which each may be NULL. */
struct error *filter_set_times(struct profile_filter *filter, const char *from, const char *to);
/* profile_filter(), for which it is an error to leave nothing. `name` is the profile's. */
struct error *filter_or_fail(struct profile *profile, const struct profile_filter *filter,
			     const char *name);
