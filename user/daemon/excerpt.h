/* A stretch of time, joined from the pieces or windows that overlap it. */
#pragma once

#include "base/reader.h"
#include "profile/filter.h"
#include "profile/merge.h"

struct excerpt {
	const struct profile_filter *tasks; /* borrowed, and may be NULL; its times are not used */
	struct merger *merger;
};

/* Adds what `profile` has in [from, to), counted from its begin. The profile is cut to that. */
struct error *excerpt_add(struct excerpt *excerpt, struct profile *profile, int64_t from_ns,
			  int64_t to_ns);
/* Adds a profile in its file's form, without its first `skip_ns`. */
struct error *excerpt_add_encoded(struct excerpt *excerpt, struct bytes encoded, int64_t skip_ns);
/* The result, for the caller to destroy, or NULL if nothing was added. The excerpt starts anew. */
struct profile *excerpt_finish(struct excerpt *excerpt);
void excerpt_deinit(struct excerpt *excerpt);
