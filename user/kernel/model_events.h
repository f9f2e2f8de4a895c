/* The events of one model of processor, such as mem_load_retired.l3_miss, which libpfm knows. */
#pragma once

#include "base/error.h"

/* Fills a struct perf_event_attr. libpfm's header and the kernel's cannot both declare it. */
struct error *model_event_find(const char *name, void *attributes, size_t size_bytes);
