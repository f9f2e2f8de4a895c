/*
 * The recent past, as compressed profiles of one chunk each. Beyond the limit the oldest are
 * dropped whole. Any thread may use it.
 *
 * Times are on CLOCK_BOOTTIME, which counts a suspend and is never stepped.
 */
#pragma once

#include "base/reader.h"
#include "base/thread.h"
#include "profile/profile.h"

struct piece {
	int64_t begin_ns, end_ns;
	uint8_t *encoded; /* as a .jslb.gz */
	size_t size_bytes;
};

/* A window or a trigger that a store has yet to take. */
struct unsaved {
	struct span span;
	char *trigger_reason; /* NULL for a window */
	bool has_failed;
};

struct unsaved_vec VEC_OF(struct unsaved);

struct history {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct piece) pieces;
	size_t size_bytes, limit_bytes;
	bool is_open;
	int demand_fd; /* an eventfd: readable while somebody waits for the open chunk */
	/* Only for the thread that adds pieces. Each is dropped with the last of its pieces. */
	struct unsaved_vec unsaved;
};

struct error *history_init(struct history *history);
void history_deinit(struct history *history);
void history_open(struct history *history, size_t limit_bytes);
/* Fails those who wait, now and until it is opened again. The pieces stay. */
void history_close(struct history *history);

/* Copies the bytes. Returns the size of the history, which always keeps its newest piece. */
size_t history_add(struct history *history, int64_t begin_ns, int64_t end_ns, struct bytes encoded);
/* Copies the reason. */
void history_add_unsaved(struct history *history, struct unsaved stretch);
/* Asks for the open chunk, and waits until the history reaches `time_ns`. */
struct error *history_catch_up(struct history *history, int64_t time_ns);

/* `skip_ns` is how much of the piece lies before the range. No lock is held during the call. */
typedef struct error *piece_visitor(void *context, struct bytes encoded, int64_t skip_ns);

/* Visits the pieces that overlap a range, in order, until one visit fails. */
struct error *history_visit(struct history *history, int64_t from_ns, int64_t to_ns,
			    piece_visitor *visit, void *context);
/* Joins those pieces into a profile for the caller. */
struct error *history_join(struct history *history, int64_t from_ns, int64_t to_ns,
			   struct profile **profile);
