#include "daemon/endpoints.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/units.h"
#include "format/format.h"
#include "serve/http.h"

/* Anybody who can connect may ask, and the daemon joins the answer in its own memory. */
enum {
	DEFAULT_SECONDS = 30,
	MAX_SECONDS = 300,
	MAX_PROFILES_AT_ONCE = 4,
};

struct endpoints {
	struct history *history;
	const struct metrics *metrics;
	struct http_server *server;
	int stop_fd;
	atomic_int open_profiles;
};

/* Takes the error. */
static void refuse(struct http_response *response, unsigned int status, struct error *error)
{
	response->status = status;
	response->body.count = 0;
	http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
	vec_append(&response->body, error->message, strlen(error->message));
	vec_push(&response->body, '\n');
	error_destroy(error);
}

static struct error *profile_next(struct endpoints *endpoints, int64_t seconds,
				  struct byte_vec *pprof)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	if (poll(&(struct pollfd){ endpoints->stop_fd, POLLIN }, 1, (int)seconds * 1000) > 0)
		return error_new("the daemon is reloading or stopping; try again");
	int64_t now_ns = clock_ns(CLOCK_BOOTTIME);

	TRY(history_catch_up(endpoints->history, now_ns));
	TRY(history_join(endpoints->history, now_ns - seconds * NS_PER_SECOND, now_ns, &profile));
	return output_encode(profile, ".pb.gz", pprof);
}

static void serve_profile(struct endpoints *endpoints, const struct http_request *request,
			  struct http_response *response)
{
	const char *text = http_request_parameter(request, "seconds");
	int64_t seconds = text ? 0 : DEFAULT_SECONDS;

	if (text)
		error_destroy(parse_count(text, &seconds));
	if (seconds < 1 || seconds > MAX_SECONDS) {
		refuse(response, MHD_HTTP_BAD_REQUEST,
		       error_new("seconds must be a whole number from 1 to %d", MAX_SECONDS));
		return;
	}
	struct error *error =
		endpoints->open_profiles++ < MAX_PROFILES_AT_ONCE
			? profile_next(endpoints, seconds, &response->body)
			: error_new("%d profiles are under way; try later", MAX_PROFILES_AT_ONCE);

	endpoints->open_profiles--;
	if (error) {
		refuse(response, MHD_HTTP_SERVICE_UNAVAILABLE, error);
		return;
	}
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "application/octet-stream");
}

static void serve_metrics(const struct metrics *metrics, struct http_response *response)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&response->body, COMPRESS_NONE);

	metrics_write(metrics, &sink);
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
}

static void handle(void *context, const struct http_request *request,
		   struct http_response *response)
{
	struct endpoints *endpoints = context;

	http_add_header(response, "X-Content-Type-Options", "nosniff");
	if (strcmp(request->method, "GET") != 0) {
		http_add_header(response, "Allow", "GET");
		refuse(response, MHD_HTTP_METHOD_NOT_ALLOWED, error_new("use GET"));
	} else if (strcmp(request->path, "/metrics") == 0) {
		serve_metrics(endpoints->metrics, response);
	} else if (strcmp(request->path, "/debug/pprof/profile") == 0) {
		serve_profile(endpoints, request, response);
	} else {
		refuse(response, MHD_HTTP_NOT_FOUND,
		       error_new("the routes are /metrics and /debug/pprof/profile"));
	}
}

struct error *endpoints_create(const char *address, struct history *history,
			       const struct metrics *metrics, struct endpoints **out)
{
	CLEANUP(endpoints_destroyp) struct endpoints *endpoints = xcalloc(1, sizeof(*endpoints));

	*endpoints = (struct endpoints){ history, metrics, .stop_fd = eventfd(0, EFD_CLOEXEC) };
	if (endpoints->stop_fd < 0)
		return error_errno(errno, "cannot listen on %s", address);
	TRY(http_server_create(address, HTTP_CONCURRENT, handle, endpoints, &endpoints->server));
	*out = TAKE(endpoints);
	return NULL;
}

void endpoints_destroy(struct endpoints *endpoints)
{
	eventfd_write(endpoints->stop_fd, 1);
	http_server_destroy(endpoints->server);
	closep(&endpoints->stop_fd);
	free(endpoints);
}
