/* The Firefox Profiler's processed format, in its two containers. */
#pragma once

#include "codec/slabs.h"
#include "codec/source.h"
#include "profile/profile.h"

enum {
	/* Clients upgrade older profiles but refuse newer ones, and this is the CLI's version. */
	FIREFOX_FORMAT_VERSION = 70,
	/* Of the `plumbline` key. It rises only if older readers would misread a file. */
	OWN_FORMAT_VERSION = 1,
};

struct error *firefox_write_json(const struct profile *profile, struct sink *sink);
struct error *firefox_write_slabs(const struct profile *profile, struct sink *sink);
/* Smaller for a profile of a few thousand samples, and slower to load for a large one. */
struct error *firefox_write_text_slabs(const struct profile *profile, struct sink *sink);

/* All that we write reads back, and samply's threads, markers and memory counters too. */
bool firefox_sniff_json(struct bytes start);
struct error *firefox_read_json(struct source *source, struct profile *empty);
struct error *firefox_read_slabs(struct source *source, struct profile *empty);

/* The names of a schema's SHOW_IN_* bits, lowest first. */
#define FIREFOX_DISPLAY_NAMES                                       \
	{                                                           \
		"marker-chart", "marker-table", "timeline-overview" \
	}
/* The categories of the counters, by kind. */
#define FIREFOX_COUNTER_CATEGORIES                                                             \
	{                                                                                      \
		[COUNTER_MEMORY] = "Memory", [COUNTER_CPU] = "CPU", [COUNTER_ENERGY] = "power" \
	}

/*
 * The format itself cannot say that a sample is a wait. So where a table has no `series` column,
 * the waits are the samples whose stacks end in an Idle frame. This extends `series` to each stack.
 */
static inline void firefox_list_unstated_series(const struct profile *profile,
						struct byte_vec *series)
{
	while (series->count < profile->stacks.count)
		vec_push(series, profile_leaf(profile, series->count)->category == CATEGORY_IDLE
					 ? SERIES_WAIT
					 : SERIES_CPU);
}

/* Whether a textual marker field of this format holds a string's index, not the text itself. */
static inline bool firefox_field_is_indexed(const char *format)
{
	return strcmp(format, "unique-string") == 0 || strstr(format, "flow-id");
}
