/* A protocol for pushing windows. Each is one file; the queue and the client serve them all. */
#pragma once

#include "profile/profile.h"

struct push_settings {
	char *url;
	char *credentials_file, *ca_file, *tenant;
	char *service;
	struct string_vec labels; /* NAME=VALUE */
	int64_t timeout_ns;
	int64_t queue_size_bytes;
};

/* Owns its requests; see requests_free(). */
struct request_vec VEC_OF(struct byte_vec);

static inline void requests_free(struct request_vec *requests)
{
	vec_for_each(request, requests)
		vec_free(request);
	vec_free(requests);
}

struct exporter {
	const char *route;	/* added to a URL that lacks it */
	const char *headers[4]; /* up to a NULL */
	/* Appends the bodies of a window's requests. */
	void (*encode)(struct request_vec *requests, const struct profile *window,
		       const struct push_settings *settings);
};

extern const struct exporter pyroscope_exporter;
