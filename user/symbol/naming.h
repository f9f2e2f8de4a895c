/* Names the addresses of one object, from the best source that knows each. */
#pragma once

#include "symbol/symbolizer.h"

/* Borrowed, and all but `object` may be NULL. */
struct naming_files {
	struct object *object;
	struct object *debug_file;
	struct object *supplement; /* what dwz took out of the debug information */
};

/* Visits every address even if it returns an error, which tells the first thing that was lost. */
struct error *name_addresses(const struct symbolizer_options *options,
			     const struct naming_files *files, const uint64_t *addresses,
			     size_t count, symbol_visitor *visit, void *context);
