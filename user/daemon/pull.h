/* The route /debug/pprof/profile, as Go programs serve it, with filters in its query. */
#pragma once

#include <stdatomic.h>

#include "daemon/history.h"
#include "serve/http.h"

struct pulls {
	struct history *history;
	int stop_fd; /* once it is readable, those who wait are turned away */
	atomic_int under_way;
};

/* Waits for the time asked for. Any thread may call it. */
void pull_serve(struct pulls *pulls, const struct http_request *request,
		struct http_response *response);
