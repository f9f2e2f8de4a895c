/*
 * The protocol of the control socket. A message is a header of three little-endian numbers (a u32
 * kind, a u32 size and an i64 duration) and that many bytes. The client sends SNAPSHOT; the daemon
 * answers with PIECEs, and then END or FAILURE. The client joins the pieces, so that a long
 * snapshot costs the daemon no memory.
 */
#pragma once

#include <sys/un.h>

#include "base/reader.h"
#include "store/joiner.h"

enum control_kind {
	CONTROL_SNAPSHOT = 0x31424c50, /* the duration is how far back to go */
	CONTROL_PIECE,		       /* a .jslb.gz; the duration is how much of it to skip */
	CONTROL_END,
	CONTROL_FAILURE, /* a message for people */
};

struct control_link {
	int fd;
	int stop_fd;	    /* waiting fails once this is readable; may be -1 */
	int64_t timeout_ns; /* for one message */
};

/* The settings have checked the path's length. */
struct sockaddr_un control_address(const char *path);

struct error *control_send(const struct control_link *link, enum control_kind kind,
			   int64_t duration_ns, struct bytes payload);
/* The daemon's side: reads a SNAPSHOT. */
struct error *control_receive_request(const struct control_link *link, int64_t *last_ns);
/* The client's side: reads the whole answer. */
struct error *control_receive_pieces(const struct control_link *link, struct joiner *joiner);
/* Connects to the daemon, and adds its `last_ns` to the joiner. */
struct error *control_take_snapshot(const char *path, int64_t last_ns, struct joiner *joiner);
