/* Profiles as text that does not depend on the order of their tables' rows, for comparing them. */
#pragma once

#include "profile/profile.h"

/* The caller frees both. */
char *describe_stack(const struct profile *profile, uint32_t stack);
char *describe_profile(const struct profile *profile);

/* Fails the test at the first line in which the descriptions differ. */
void assert_same_profile(const struct profile *actual, const struct profile *expected);

/*
 * Sums that cutting a profile into pieces and joining them must keep. The two that are "by" things
 * multiply each amount by a hash of them, so they change if any amount moves to another.
 */
struct profile_totals {
	uint64_t sample_rows, markers, weight, count, cpu_ns;
	uint64_t weight_by_name_and_stack, weight_by_identity;
	int64_t marked_ns; /* by interval markers that have data */
};

void add_profile_totals(struct profile_totals *totals, const struct profile *profile);
