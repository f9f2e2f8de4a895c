/*
 * Adding up profiles of any length, in memory that follows their distinct stacks.
 *
 * The result is an ordinary profile with one row for each thread, stack, series and set of
 * attributes, and with no counters or CPU tracks. Its range, gaps and facts are as merge.h has
 * them. It can be added up again, to the same effect as adding its parts.
 *
 * A machine may run millions of brief processes a day. So processes that lived under BRIEF_TASK_NS
 * are pooled by name and attributes, and such threads by name. A pool has the id 0.
 */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "profile/profile.h"

#define BRIEF_TASK_NS (10 * NS_PER_MINUTE)
/* In the section "Recording", only of a profile that has pools. */
#define FACT_BRIEF_TASKS "Brief processes and threads"

struct totals_options {
	/* If not 0, rows stay apart in slots of this length, which count from the first time. */
	int64_t slot_ns;
	/* The samples' own attributes go, but for all or for this one. It is borrowed. */
	bool keeps_sample_attributes;
	const char *kept_key;
	bool keeps_brief_tasks;
	bool keeps_markers; /* but for those of processes' starts and ends */
};

struct totals;

struct totals *totals_create(struct totals_options options);
void totals_destroy(struct totals *totals);
DEFINE_CLEANUP(struct totals *, totals_destroy)

/* Pieces come in order of time. One that is refused leaves the totals as they were. */
struct error *totals_add(struct totals *totals, const struct profile *piece);
/* What will be the result. Until then it has only tables, to which the caller may add rows. */
struct profile *totals_tables(struct totals *totals);
/* The result, for the caller to destroy, or NULL if no piece came. The totals are then spent. */
struct profile *totals_finish(struct totals *totals);

/* Whether the times of a profile's samples say nothing, as in such a result. */
static inline bool profile_is_untimed(const struct profile *profile)
{
	return profile_fact_text(profile, "Recording", FACT_SAMPLE_TIMES);
}
