/*
 * Saving and loading profiles, in the formats of format.c's table; docs/formats.md describes them.
 *
 * A file's extension picks the format to write. Files are written as the invoking user, with mode
 * 0600, and appear whole or not at all.
 *
 * Its content picks the format to read, and is untrusted. In a profile that is returned, every
 * index is in range, stacks have no cycle, samples and counter points are in order of time, the
 * interval is positive, and no time is so large that adding or subtracting a few overflows.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "profile/profile.h"

/* An unknown extension is a usage error. */
struct error *output_check_format(const char *path);
/* Whether output_write() can be expected to succeed. */
struct error *output_check(const char *path);
struct error *output_write(const struct profile *profile, const char *path);
/* The same, given the size of JSON above which to warn that browsers cannot load it. */
struct error *output_write_for_browser(const struct profile *profile, const char *path,
				       size_t browser_max_bytes);
/*
 * Appends to `bytes` what a file would hold, with less effort spent on compressing it. `name` is a
 * file's name, or just ".jslb.gz".
 */
struct error *output_encode(const struct profile *profile, const char *name,
			    struct byte_vec *bytes);

/* The caller destroys the profile. */
struct error *profile_read(const char *path, struct profile **profile);
struct error *profile_read_bytes(struct bytes bytes, struct profile **profile);
