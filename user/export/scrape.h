/* A pprof profile for a scraper, which may forward it whole to Pyroscope. */
#pragma once

#include "profile/profile.h"

#define FRAME_CUT_TO_FIT "[cut to fit]"

/*
 * Appends it, gzipped, and within that server's default limits. Totals always stay true. What does
 * not fit goes in this order: the labels of threads and of samples, and then the ends of the
 * lightest stacks, for which FRAME_CUT_TO_FIT stands. The profile gains rows.
 */
void scrape_encode(struct profile *profile, struct byte_vec *bytes);
