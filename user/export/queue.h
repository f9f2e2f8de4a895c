/* The thread that sends windows to a server from a bounded backlog, and logs what goes wrong. */
#pragma once

#include <stdatomic.h>

#include "export/backlog.h"
#include "export/client.h"

/* Any thread may read them. `accepted` and `dropped` count parcels, and `failures` requests. */
struct push_figures {
	atomic_ullong accepted, failures, dropped, queue_bytes, refused_series;
};

struct pusher;

/* The arguments must outlive it. It has the backlog to itself, and leaves the unsent there. */
struct error *pusher_create(const struct push_settings *settings, struct backlog *backlog,
			    struct push_figures *figures, struct pusher **out);
/* Sends what it can within a few seconds. */
void pusher_destroy(struct pusher *pusher);
DEFINE_CLEANUP(struct pusher *, pusher_destroy)

/* Never waits for the network. It may change the window's attributes, so call it last. */
void pusher_add(struct pusher *pusher, struct profile *window);
/* Empties a backlog that no pusher has, with a warning that gives the reason. */
void drop_unsent(struct backlog *backlog, struct push_figures *figures, const char *reason);
