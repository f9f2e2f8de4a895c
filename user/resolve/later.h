/* Naming a saved profile's code from debug files that the recording did not have. */
#pragma once

#include "profile/profile.h"
#include "symbol/symbolizer.h"

/* Frames that have their source already stay. Returns how many libraries gained something. */
size_t resolve_later(struct profile *profile, struct symbolizer *symbolizer);
