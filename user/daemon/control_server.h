/* Serves the history to `snapshot`, on a socket that only our own user and root can use. */
#pragma once

#include "daemon/history.h"

struct control_server;

/* Replaces the socket of a daemon that was killed. The arguments must outlive the server. */
struct error *control_server_create(const char *path, struct history *history,
				    struct control_server **out);
/* Close the history first, as a client may be waiting for it. */
void control_server_destroy(struct control_server *server);
DEFINE_CLEANUP(struct control_server *, control_server_destroy)
