/*
 * Stack labels: extra frames that name parts of a program in its team's own terms. docs/sessions.md
 * has the rules.
 */
#pragma once

#include "profile/profile.h"

#define LABEL_CATCH_ALL "Root (unaccounted / catch-all)"

struct label {
	char *name;
	struct string_vec prefixes;
};

/* Owns its labels; see labels_free(). */
struct label_vec VEC_OF(struct label);

void labels_free(struct label_vec *labels);

/*
 * Replaces the profile's label frames, if it has any, with those of `labels`. Every weight is kept,
 * and stacks are renumbered. With no labels, the profile is left as it is.
 */
void labels_apply(struct profile *profile, const struct label_vec *labels);
