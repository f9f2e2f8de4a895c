/*
 * Saving a profile. A file's extension picks its format; docs/formats.md describes them.
 *
 * Files are written as the invoking user, with mode 0600, and appear whole or not at all.
 */
#pragma once

#include "base/error.h"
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
