/* A profile's frames for what the symbolizer knows of an address. */
#pragma once

#include "profile/profile.h"
#include "symbol/symbolizer.h"

/* The format's addresses are signed 32-bit numbers. */
static inline uint32_t frame_address(uint64_t relative_address)
{
	return relative_address <= INT32_MAX ? relative_address : NO_INDEX;
}

/*
 * Appends their rows, outermost first. `frame` has the library, address and category. For
 * `by_function`, see struct resolve_options.
 */
void add_named_frames(struct profile *profile, struct profile_frame frame,
		      const struct symbol_info *info, bool by_function, struct u32_vec *rows);
