/* Conditions on attributes, as `--where KEY=GLOB` gives them. */
#pragma once

#include "base/error.h"
#include "profile/attributes.h"

/* Holds if the key's value matches any of the patterns. */
struct condition {
	char *key;
	struct string_vec patterns;
};

/* One for each key, all of which must hold. */
struct condition_vec VEC_OF(struct condition);

void conditions_add(struct condition_vec *conditions, const char *key, const char *pattern);
/* Adds "KEY=GLOB". */
struct error *conditions_parse(struct condition_vec *conditions, const char *text);
void conditions_free(struct condition_vec *conditions);

/* A glob; but a name such as "[main]" matches itself, too. */
bool name_matches(const char *pattern, const char *name);
/*
 * Only the empty pattern matches no value, which is NULL. A cgroup's pattern covers the cgroups
 * below it, and a container's may be the start of its id.
 */
bool attribute_matches(const char *key, const char *pattern, const char *value);

/* For one sample, whose own set is `set`. */
bool conditions_hold(const struct condition_vec *conditions, const struct profile *profile,
		     const struct profile_thread *thread, uint32_t set);

enum passage {
	PASSES_NOT,
	PASSES_IN_PART,
	PASSES_WHOLE
};

/*
 * Where the samples' own attributes decide, removes those that fail. The kernel does not say how a
 * thread's CPU time divides, so the samples that stay then count as their own value of it.
 */
enum passage conditions_keep_samples(const struct condition_vec *conditions,
				     const struct profile *profile, struct profile_thread *thread);
