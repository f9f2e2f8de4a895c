/* Dropping the digits of a profile's times that say nothing at its sampling rate. */
#pragma once

#include "profile/profile.h"

/* The unit to which profile_coarsen() rounds. */
int64_t coarse_step_ns(int64_t interval_ns);

/*
 * Rounds samples, lifetimes and counters down to the largest power of ten that is at most a
 * fiftieth of the interval: 1 ms at 19 Hz. What rounding takes from a CPU time goes to the thread's
 * next. Markers keep their times, unless they stand at either end of their thread or process.
 */
void profile_coarsen(struct profile *profile);
