/* The routes of `listen`, and who may use them. */
#pragma once

#include "daemon/history.h"
#include "daemon/metrics.h"
#include "settings/settings.h"

struct endpoints;

/* The arguments must outlive the endpoints. */
struct error *endpoints_create(const struct continuous_settings *continuous,
			       struct history *history, const struct metrics *metrics,
			       struct endpoints **out);
/* Close the history first, as a client may be waiting for it. */
void endpoints_destroy(struct endpoints *endpoints);
DEFINE_CLEANUP(struct endpoints *, endpoints_destroy)
