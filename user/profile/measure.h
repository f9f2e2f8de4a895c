/* Choosing what reports, and outputs that show one measure, count. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum measure {
	MEASURE_USUAL, /* CPU time, with the waits beside it */
	MEASURE_CPU,
	MEASURE_WAITING,
	MEASURE_WALL,
};

#define MEASURE_NAMES "cpu|waiting|wall"

struct error *measure_parse(const char *name, enum measure *measure);
/* Fails if the measure was not recorded. No sample changes. */
struct error *profile_choose_measure(struct profile *profile, enum measure measure);

struct measure_words {
	const char *name;   /* as it is typed */
	const char *amount; /* as in "2 s of CPU" */
	const char *title;
};

struct measure_words profile_measure_words(const struct profile *profile);
