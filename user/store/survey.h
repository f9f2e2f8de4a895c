/* What a store holds: its extent, its gaps and its triggers. No sample is added up for it. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* In the section "Recording" of a trigger's profile. */
#define FACT_TRIGGER "Trigger"

struct stored_trigger {
	struct span span;
	char *cause; /* NULL if its profile cannot be read */
	char *path;
};

/* Times are Unix times. */
struct store_survey {
	struct span span; /* zeros if there is no window */
	struct span_vec gaps;
	int64_t size_bytes;
	VEC(struct stored_trigger) triggers; /* oldest first */
};

/* The triggers are in the store's triggers/ unless their directory is given. */
struct error *store_survey(const char *directory, const char *trigger_directory,
			   struct store_survey *survey);
/* Also after a failure. */
void store_survey_deinit(struct store_survey *survey);
