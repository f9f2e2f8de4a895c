/*
 * From a sealed chunk to the profile that the settings ask for: names, labels, sources and facts.
 * This needs no recorder, so another thread can do it while sampling goes on.
 */
#pragma once

#include "resolve/resolve.h"
#include "settings/settings.h"

/* `hurry` is as in the symbolizer's options. */
struct symbolizer *symbolizer_for(const struct settings *settings,
				  const volatile sig_atomic_t *hurry);

/* Destroys the chunk. `progress` may be NULL. */
struct profile *finish_chunk(struct chunk *chunk, const struct settings *settings,
			     struct symbolizer *symbolizer, resolve_progress *progress);
