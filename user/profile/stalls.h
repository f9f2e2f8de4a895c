/* The times in which a thread stayed away from its event loop, from their markers. */
#pragma once

#include "profile/profile.h"

/* The name of both the marker and its schema. */
#define STALL_MARKER "Stall"
/* The notes on the pieces of one that a window's end has cut. */
#define STALL_GOES_ON "had not ended"
#define STALL_BEGAN_EARLIER "began earlier"

bool marker_is_stall(const struct profile *profile, const struct profile_marker *marker);
/* In order of time. */
struct span_vec thread_stalls(const struct profile *profile, const struct profile_thread *thread);
/* For how long the stall has lasted at that time; 0 outside any. */
int64_t stalled_for_ns(const struct span_vec *stalls, int64_t time_ns);
/* Makes one marker of the pieces of each stall, once windows have been merged. */
void profile_join_stalls(struct profile *profile);
