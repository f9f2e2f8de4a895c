/*
 * What `open` serves: the built-in page, and a single profile to the Firefox Profiler as well. It
 * does so from loopback and under a random token. Files are read with the process's rights.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* What it points to must outlive the server. */
struct viewer_options {
	/* One profile, the old and the new one, or else a store. */
	const char *paths[2];
	size_t path_count;
	const char *store_directory, *trigger_directory;
	uint16_t port;	  /* 0 for any free one */
	const char *site; /* where the Firefox Profiler is hosted */
	const struct string_vec *symbol_directories;
};

struct viewer_server;

/* Reads and checks the profiles, and then serves them from threads of its own. */
struct error *viewer_server_create(const struct viewer_options *options,
				   struct viewer_server **out);
void viewer_server_destroy(struct viewer_server *server);
DEFINE_CLEANUP(struct viewer_server *, viewer_server_destroy)

uint16_t viewer_server_port(const struct viewer_server *server);
/* The addresses of the Firefox Profiler with the profile, and of the page. The caller frees them.
 */
char *viewer_server_link(const struct viewer_server *server);
char *viewer_server_page_link(const struct viewer_server *server);
