/* Reading a range of time back from a store of windows. */
#pragma once

#include "store/joiner.h"

/* Adds [from, to). A window that cannot be read is named in a warning, and becomes a gap. */
struct error *extract_range(const char *directory, int64_t from_unix_ns, int64_t to_unix_ns,
			    struct joiner *joiner);
