/*
 * Loading a profile: JSON or JsonSlabs, gzipped or not, recognised by content. All that we write
 * reads back, and of samply's profiles the threads, stacks, markers and memory counters.
 *
 * The input is untrusted. In a profile that is returned, every index is in range, stacks have no
 * cycle, samples and counter points are in order of time, the interval is positive, and no time is
 * so large that adding or subtracting a few overflows. The caller destroys it.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "profile/profile.h"

struct error *profile_read(const char *path, struct profile **profile);
struct error *profile_read_bytes(struct bytes bytes, struct profile **profile);
