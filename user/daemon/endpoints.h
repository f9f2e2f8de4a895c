/* What a fleet pulls over HTTP: /debug/pprof/profile, as Go programs serve it, and /metrics. */
#pragma once

#include "daemon/history.h"
#include "daemon/metrics.h"

struct endpoints;

/* The history and the metrics must outlive the endpoints. */
struct error *endpoints_create(const char *address, struct history *history,
			       const struct metrics *metrics, struct endpoints **out);
/* Close the history first, as a client may be waiting for it. */
void endpoints_destroy(struct endpoints *endpoints);
DEFINE_CLEANUP(struct endpoints *, endpoints_destroy)
