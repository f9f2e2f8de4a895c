/* Looking a tracepoint up in tracefs, which need not be mounted. */
#pragma once

#include "base/error.h"
#include "sampler/probe/meaning.h"

struct tracepoint {
	uint64_t id;
	uint16_t record_bytes; /* how much of its record the fields need; a multiple of 8 */
	uint8_t paths;	       /* a bit for each argument of a system call that is one */
};

/* `name` is GROUP:NAME. Adds the tracepoint's fields to `probe`. */
struct error *tracepoint_find(const char *name, struct tracepoint *tracepoint, struct probe *probe);
