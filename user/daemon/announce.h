/* The lines that the daemon logs when something has gone right. `quiet` settings get none. */
#pragma once

#include "settings/settings.h"

/* Names the keys whose values differ, and never the values, which may be secret. */
void announce_reload(const struct settings *old, const struct settings *new);
/* Names the trigger's file, and the services that used the most CPU time in it. */
void announce_trigger(const struct settings *settings, const struct profile *profile,
		      const char *path);
