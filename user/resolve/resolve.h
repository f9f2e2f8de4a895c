/* Giving a chunk its names, once for each distinct address, which makes it a profile. */
#pragma once

#include "model/chunk.h"
#include "symbol/symbolizer.h"

/* Hears of each library before it is read. `done` of the `total` addresses have names so far. */
typedef void resolve_progress(const char *library, size_t done, size_t total);

struct resolve_options {
	resolve_progress *progress; /* may be NULL */
	/* Frames take their function's first address and no symbol, which makes the file far
	 * smaller. */
	bool by_function;
};

/* Destroys the chunk. */
struct profile *resolve_chunk(struct chunk *chunk, struct symbolizer *symbolizer,
			      struct resolve_options options);
