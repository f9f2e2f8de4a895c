/* Saying in a profile that it is only part of a recording. */
#pragma once

#include "profile/filter.h"

/* In the section "Recording": the filters that cut it out, in words. */
#define FACT_PART "Cut to"

/* Adds to that fact, if the filter leaves out any time or task. */
void profile_note_part(struct profile *profile, const struct profile_filter *filter);
