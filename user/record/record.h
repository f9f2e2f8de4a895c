/* One whole recording, from the settings to the files and the closing summary. */
#pragma once

#include "settings/settings.h"

/* On success, `status` is the command's exit status, or 0 if there was none. */
struct error *record(const struct settings *settings, int *status);
