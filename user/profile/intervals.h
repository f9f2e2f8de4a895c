/* A profile's interval markers, ranked once for those who list them and those who pick one. */
#pragma once

#include "profile/profile.h"

/* Borrows from the profile. */
struct ranked_marker {
	uint64_t order;
	const struct profile_thread *thread;
	const struct profile_marker *marker;
};

struct ranked_marker_vec VEC_OF(struct ranked_marker);

/* The user's markers, longest first; then the recorder's own, likewise. */
struct ranked_marker_vec profile_rank_intervals(const struct profile *profile);

/* Whether the recorder makes this marker unasked, as it does for waits and lifetimes. */
bool marker_is_routine(const struct profile *profile, const struct profile_marker *marker);
/* The text in the field with this key; with no key, in the first field of text. May be none. */
string_id marker_text(const struct profile *profile, const struct profile_marker *marker,
		      const char *key);
