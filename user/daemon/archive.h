/*
 * The daemon's stores of windows and of triggers. What cannot be written now, as on a full disk, is
 * written from the history later. It belongs to one thread. Spans are on the history's clock.
 */
#pragma once

#include "daemon/history.h"
#include "daemon/metrics.h"
#include "settings/settings.h"

struct archive {
	const struct settings *settings;
	struct history *history;
	struct metrics *metrics;
	struct store stores[STORE_KIND_COUNT];
	bool may_catch_up[STORE_KIND_COUNT]; /* no write has failed since the last window's */
	bool has_evicted;
};

/* Opens the stores. The arguments must outlive it. Call the deinit after a failure too. */
struct error *archive_init(struct archive *archive, const struct settings *settings,
			   struct history *history, struct metrics *metrics);
/* Writes what was missed, if it now can. */
void archive_deinit(struct archive *archive);

/* Makes one window of joined chunks, as window_encode() does. */
void archive_encode_window(const struct archive *archive, struct profile *joined,
			   struct byte_vec *bytes);
/* The history must hold the span already. `encoded` is the window as a file. */
void archive_add_window(struct archive *archive, struct span span, const struct profile *window,
			struct bytes encoded);
void archive_add_trigger(struct archive *archive, struct span span, const char *reason);

/* Writes one missed profile, or does one piece of upkeep. Yields whether there may be more. */
bool archive_tend(struct archive *archive);
