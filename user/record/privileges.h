/*
 * Holding no more rights than the work still needs: see docs/security.md. Capabilities belong to a
 * thread, so call these before starting another.
 */
#pragma once

#include "settings/settings.h"

/* Also rules out core dumps. A command to be recorded must have been forked already. */
void privileges_limit_to_recording(const struct settings *settings);
/* Once the last event is in. */
void privileges_limit_to_naming(void);
/* For commands that only handle profiles. */
void privileges_limit_to_files(void);
