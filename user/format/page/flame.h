/*
 * Flame graphs: one HTML file that holds the call tree and the viewer (the files in
 * web/), and that makes no network request.
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "profile/profile.h"

struct error *flame_write(const struct profile *profile, struct sink *sink);

struct flame_side {
	const struct profile *profile;
	const char *title;
	const uint32_t *name_of_func; /* funcs of one name are one function, on either side */
	double ms_per_sample;
};

struct flame_difference {
	struct flame_side sides[2]; /* old, then new */
	const struct string_table *names;
	const bool *is_significant; /* by name: whether its change is more than noise */
	double length_ratio;	    /* an unchanged function's new time over its old one */
};

/* Saves the differential flame graph as output_write() saves a profile. */
struct error *flame_save_difference(const struct flame_difference *difference, const char *path);
