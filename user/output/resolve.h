/* Giving a chunk its names, once for each distinct address, which makes it a profile. */
#pragma once

#include "model/chunk.h"
#include "symbol/symbolizer.h"

/* Hears of each library before it is read. `done` of the `total` addresses have names so far. */
typedef void resolve_progress(const char *library, size_t done, size_t total);

/* Destroys the chunk. `progress` may be NULL. */
struct profile *resolve_chunk(struct chunk *chunk, struct symbolizer *symbolizer,
			      const struct arch *arch, resolve_progress *progress);
