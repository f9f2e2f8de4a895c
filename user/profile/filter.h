/* Cutting a profile down to a range of time, and to some processes and threads. */
#pragma once

#include "base/error.h"
#include "profile/conditions.h"
#include "profile/measure.h"

/*
 * A zeroed filter keeps everything. A thread stays if it passes every list that is not empty, and
 * it passes a list by matching any entry. The filter owns its lists.
 */
struct profile_filter {
	/* [from, to), counted from the profile's `begin_ns`. */
	int64_t from_ns, to_ns;
	bool has_to;
	struct string_vec processes, threads; /* ids such as 100 and 100.1, or globs of names */
	struct condition_vec conditions;
	bool drops_waits, folds_inlines, keeps_scripts;
	const char *marker;  /* borrowed; only for profile_keep_marked() */
	const char *measure; /* borrowed; only for profile_choose_measure() */
};

void profile_filter_deinit(struct profile_filter *filter);
bool profile_filter_keeps_all(const struct profile_filter *filter);

/*
 * Applies the filter, drops what is no longer used, and renumbers every table. It may leave no
 * thread at all.
 *
 * A sample of N intervals stands for N instants, of which its own time is the last. It keeps those
 * in the range, so adjacent ranges share out a long sleep exactly; its count goes with the last.
 * Markers and gaps are clipped to the range. The facts still describe the whole recording.
 */
void profile_filter(struct profile *profile, const struct profile_filter *filter);

/*
 * Keeps of each thread the times that its interval markers cover, if they match `pattern`: a glob
 * of NAME or of NAME=TEXT, and then perhaps `#N` for only the Nth longest. NULL keeps everything.
 */
struct error *profile_keep_marked(struct profile *profile, const char *pattern);
