/* The thread that sends windows to a server, from a bounded queue, backing off while it cannot. */
#pragma once

#include "export/client.h"

/* Any thread may read them. */
struct push_figures {
	atomic_ullong accepted, failures, dropped, queue_bytes;
};

struct pusher;

/* The arguments must outlive the pusher. It has `queue` to itself, and leaves the unsent in it. */
struct error *pusher_create(const struct exporter *exporter, const struct push_settings *settings,
			    struct request_vec *queue, struct push_figures *figures,
			    struct pusher **out);
/* Sends what it can within a few seconds. */
void pusher_destroy(struct pusher *pusher);
DEFINE_CLEANUP(struct pusher *, pusher_destroy)

/* Never waits for the network: beyond the queue's size, the oldest requests are dropped. */
void pusher_add(struct pusher *pusher, const struct profile *window);
