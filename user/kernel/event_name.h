/* perf's names for events. Tracepoints are looked up elsewhere, as that takes tracefs. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

/* GROUP:NAME, as against an event with `:u` or `:k` after it. */
bool event_is_tracepoint(const char *name);
/* Says in `attributes` what is to be counted, and no more. It asks the kernel nothing. */
struct error *event_find(const char *name, struct perf_event_attr *attributes);
/* The usual names, without the caches', that this machine can sample. */
struct string_vec events_of_machine(void);
