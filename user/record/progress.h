/* One line of progress on a terminal, which each call replaces. Elsewhere these print nothing. */
#pragma once

#include "record/recorder.h"

void progress_of_recording(int64_t elapsed_ns, const struct recorder_status *status);
/* A resolve_progress. */
void progress_of_naming(const char *library, size_t done, size_t total);
void progress_clear(void);
