/* A stretch of time, joined from the pieces or windows that overlap it. */
#pragma once

#include "base/reader.h"
#include "profile/filter.h"
#include "profile/merge.h"

/*
 * Filters a piece, and cuts it to [from, to), counted from its begin. `tasks` may be NULL. Yields
 * false if the piece lies outside that range.
 */
bool piece_cut(struct profile *piece, const struct profile_filter *tasks, int64_t from_ns,
	       int64_t to_ns);

struct joiner {
	const struct profile_filter *tasks; /* borrowed, and may be NULL; its times are not used */
	struct merger *merger;
};

/* Adds what `profile` has in [from, to), counted from its begin. The profile is cut to that. */
struct error *joiner_add(struct joiner *joiner, struct profile *profile, int64_t from_ns,
			 int64_t to_ns);
/* Adds a profile in its file's form, without its first `skip_ns`. */
struct error *joiner_add_encoded(struct joiner *joiner, struct bytes encoded, int64_t skip_ns);
/* The result, for the caller to destroy, or NULL if nothing was added. The joiner starts anew. */
struct profile *joiner_finish(struct joiner *joiner);
void joiner_deinit(struct joiner *joiner);
