/* What runs beside sampling. A reload stops and starts it all; only the shared state stays. */
#pragma once

#include "daemon/finisher.h"

struct shared_state {
	struct history history;
	struct metrics metrics;
	struct backlog unsent;
	int64_t triggered_ns;	  /* when the last trigger was saved, on CLOCK_MONOTONIC; or 0 */
	int64_t oom_triggered_ns; /* when an out-of-memory kill last fired one */
};

/* A zeroed one is stopped. */
struct services {
	struct shared_state *shared;
	struct pusher *pusher;
	struct finisher *finisher;
	struct control_server *control;
	struct endpoints *endpoints;
};

/* Starts all of them or none. The settings and the state must outlive them. */
struct error *services_start(struct services *services, const struct settings *settings,
			     struct shared_state *shared);
/* Finishes the chunks that were submitted, and gives their pushes a moment. */
void services_stop(struct services *services);
