/* One request at a time to a server, through libcurl. It belongs to one thread. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "export/exporter.h"

/* A usage error, unless the text is a URL to push to. */
struct error *check_url(const char *text);
/* A URL that passed, without its credentials, query and fragment. The caller frees it. */
char *url_without_secrets(const char *url);

struct push_client;

/*
 * Checks the credentials and the certificates' file. A request is abandoned once CLOCK_MONOTONIC
 * passes `*deadline_ns`, which any thread may lower. The arguments must outlive the client.
 */
struct error *push_client_create(const struct exporter *exporter,
				 const struct push_settings *settings,
				 const atomic_llong *deadline_ns, struct push_client **out);
void push_client_destroy(struct push_client *client);
DEFINE_CLEANUP(struct push_client *, push_client_destroy)

/* After a failure, `*is_final` says that the same request would be refused again. */
struct error *push_client_send(struct push_client *client, const struct byte_vec *request,
			       bool *is_final);
