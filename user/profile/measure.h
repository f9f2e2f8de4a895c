/* Choosing what reports, and outputs that show one measure, count. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum measure_unit {
	UNIT_TIME,
	UNIT_BYTES,
	UNIT_COUNT,
};

/* The end of a JSON key for an amount: "ms", "bytes" or "count". */
const char *unit_key(enum measure_unit unit);
enum measure_unit profile_series_unit(const struct profile *profile, uint32_t series);

/* The values of a series in this unit are no amounts, so it is no measure; see profile/heap.h. */
#define HIDDEN_UNIT "id"

static inline bool series_is_hidden(const struct profile *profile, uint32_t series)
{
	return profile_string_is(profile, profile_series(profile, series)->unit, HIDDEN_UNIT);
}

/* Finds or adds a series that is not of time. None if there is no room for it. */
uint32_t profile_name_series(struct profile *profile, const char *name, enum measure_unit unit);
/* Among those that are not of time; or none. */
uint32_t profile_find_series(const struct profile *profile, const char *name);

/* The names that profile_choose_measure() takes for this profile. */
struct string_vec profile_list_measures(const struct profile *profile);
/*
 * Fails if the measure was not recorded. No sample changes. NULL keeps the profile's own, which as
 * a rule is CPU time with the waits beside it.
 */
struct error *profile_choose_measure(struct profile *profile, const char *name);

/* The texts last as long as the profile's strings. */
struct measure_words {
	const char *name;   /* as it is typed */
	const char *amount; /* as in "2 s of CPU" */
	const char *title;
	enum measure_unit unit;
};

struct measure_words profile_measure_words(const struct profile *profile);
