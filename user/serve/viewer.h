/*
 * Serving one profile to the Firefox Profiler, from loopback and under a random token, which is the
 * only access control. Files are read with the process's rights: give up root's first.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct viewer_options {
	const char *profile_path;
	uint16_t port;				     /* 0 for any free one */
	const struct string_vec *symbol_directories; /* must outlive the server */
};

struct viewer_server;

/* Reads and checks the profile, and then serves it from a thread of its own. */
struct error *viewer_server_create(const struct viewer_options *options,
				   struct viewer_server **out);
void viewer_server_destroy(struct viewer_server *server);
DEFINE_CLEANUP(struct viewer_server *, viewer_server_destroy)

uint16_t viewer_server_port(const struct viewer_server *server);
/* The address at which the viewer that `site` hosts loads the profile. The caller frees it. */
char *viewer_server_link(const struct viewer_server *server, const char *site);
