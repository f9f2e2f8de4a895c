/* Turning what threads have published into sets of attributes, within limits. */
#pragma once

#include "model/published.h"
#include "profile/profile.h"

/* Of one process in one chunk. Only the room for copies limits the ids of traces and spans. */
enum {
	PROCESS_KEY_LIMIT = 64,
	KEY_VALUE_LIMIT = 10000
};

/* Puts a set in the place of each sample's number, and counts the samples that lost any. */
void resolve_attributes(struct profile *profile, const struct published *published);
