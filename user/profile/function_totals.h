/*
 * The smallest profile from which a trend can be drawn. Each process has one thread without a name,
 * and each of its stacks is one frame: a row is the total of a function's name in one series.
 * Attributes of samples are gone.
 */
#pragma once

#include "profile/profile.h"

/* The function whose total is that of all samples. No code has the name. */
#define EVERY_FUNCTION ""
/* The labels of this section's facts are the keys that samples had. */
#define SAMPLE_KEYS_SECTION "Keys of samples"

/* `totals` is a result of totals.h. The caller destroys the profile. */
struct profile *profile_sum_by_function(const struct profile *totals);
