/*
 * The parcels that wait, and the rules for which go next. It knows no clock, thread or network.
 *
 * Pyroscope may refuse one series of a request, for hours, and does not say which. So the parcels
 * of a refused request are sent again, each alone. The server drops the copies of what it had
 * taken. A series that is refused alone stays apart, with pauses of its own, until it is taken
 * again.
 */
#pragma once

#include "base/table.h"
#include "export/exporter.h"

enum {
	MAX_REQUESTS_AT_ONCE = 8
};

enum push_outcome {
	PUSH_TAKEN,
	PUSH_OUTAGE,  /* no request would get through now */
	PUSH_LIMITED, /* something in it may get through later */
	PUSH_INVALID, /* something in it never will */
	PUSH_BARRED,  /* nothing in it ever will */
};

/* The parcels that are under way together. */
struct batch {
	struct parcel_vec parcels;
	int64_t taken_ns;
};

struct backlog {
	enum push_protocol protocol; /* of the parcels */
	struct parcel_vec parcels;   /* oldest first */
	size_t size_bytes;
	struct table refusals;	 /* by series */
	size_t under_way;	 /* batches */
	int64_t outage_pause_ns; /* 0 while the server answers */
	int64_t paused_ns, resume_ns, paced_ns;
};

void backlog_init(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);
/* Forgets all pauses and refusals, as for a new server. No batch may be under way. */
void backlog_start_over(struct backlog *backlog);
/* Ends the pause that holds up every series. */
void backlog_resume(struct backlog *backlog);

/* Takes the parcels. */
void backlog_add(struct backlog *backlog, struct parcel_vec *parcels, int64_t now_ns);
/* Moves to `dropped` what does not fit: refused series' parcels first, and the oldest first. */
void backlog_trim(struct backlog *backlog, size_t limit_bytes, struct parcel_vec *dropped);

/* False if none may go now; `*retry_ns` is then when to ask again at the latest. */
bool backlog_take(struct backlog *backlog, int64_t now_ns, struct batch *batch, int64_t *retry_ns);
/*
 * Takes back the parcels that are to be sent again, and leaves in the batch those that are done
 * with. `asked_pause_ns` is the server's Retry-After, or 0.
 */
void backlog_settle(struct backlog *backlog, struct batch *batch, enum push_outcome outcome,
		    int64_t asked_pause_ns, int64_t now_ns);
