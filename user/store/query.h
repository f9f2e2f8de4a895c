/*
 * Questions to a store. Each sees the store as it is now, needs no daemon and is not disturbed by
 * one: a window that is packed meanwhile counts once. What cannot be read is named in a warning,
 * and becomes a gap.
 */
#pragma once

#include "profile/filter.h"
#include "profile/totals.h"
#include "profile/trend.h"

struct store_query {
	const char *directory;
	int64_t from_unix_ns, to_unix_ns;    /* 0 and INT64_MAX leave an end open */
	const struct profile_filter *filter; /* may be NULL; its times are not used */
	/* Else a profile has the range that is asked for, with gaps where the store has nothing. */
	bool ends_with_windows;
};

/* These two yield a profile for the caller, with the filter's measure chosen. */

/* Every sample and marker, in memory that grows with the range. */
struct error *store_timeline(const struct store_query *query, struct profile **profile);
/* The samples added up, as totals.h describes. */
struct error *store_totals(const struct store_query *query, struct totals_options options,
			   struct profile **profile);

/* Call trend_deinit() after a failure too. */
struct error *store_trend(const struct store_query *query, struct trend_request request,
			  struct trend *trend);

/* The query's range, with an open end replaced by the store's own. */
struct error *store_resolve_range(const struct store_query *query, struct span *unix_range);
