/*
 * The thread that takes sealed chunks off the sampling thread's hands. It names each and adds it to
 * the history, joins chunks into windows for the store and the pusher, and saves trigger profiles.
 */
#pragma once

#include "daemon/history.h"
#include "daemon/metrics.h"
#include "model/chunk.h"
#include "settings/settings.h"

/* Times are the history's. */
struct sealed_chunk {
	struct chunk *chunk;
	int64_t begin_ns, end_ns;
	bool ends_window;
	char *trigger_reason; /* set if a trigger's time ends with this chunk */
	int64_t trigger_from_ns;
};

struct finisher;

/* Opens the stores. The arguments must outlive the finisher; `pusher` may be NULL. */
struct error *finisher_create(const struct settings *settings, struct history *history,
			      struct metrics *metrics, struct pusher *pusher,
			      struct finisher **out);
/* Finishes the chunks that wait, first. */
void finisher_destroy(struct finisher *finisher);
DEFINE_CLEANUP(struct finisher *, finisher_destroy)

/* Takes the chunk and the reason, and never waits: if too much is queued, they are dropped. */
void finisher_submit(struct finisher *finisher, struct sealed_chunk sealed);
