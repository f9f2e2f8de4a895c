/*
 * Off-CPU samples and scheduling markers.
 *
 * A wait's weight is its length in sampling intervals, and what is left over goes to the thread's
 * next wait for the same reason. At 1 ms, sleeps of 0.4, 0.4 and 5.2 ms weigh 0, 1 and 5. A wait
 * has at most two rows, one at each end, however long it lasts.
 */
#pragma once

#include "sampler/samplers.h"

struct sampler *wait_sampler_create(const struct sampler_options *options);
