#include "daemon/endpoints.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/eventfd.h>

#include "base/fault.h"
#include "base/secret_file.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/page.h"
#include "daemon/pull.h"

/* The sampling thread comes round every second. */
#define STALL_NS NS_PER_MINUTE

struct endpoints {
	const struct listen_settings *settings;
	struct pulls pulls;
	const struct metrics *metrics;
	struct page_server *page; /* NULL unless it is allowed */
	struct http_server *server;
	pthread_mutex_t token_lock;
	struct fault token_fault;
};

static void serve_profile(struct endpoints *endpoints, const struct http_request *request,
			  struct http_response *response)
{
	pull_serve(&endpoints->pulls, request, response);
}

static void serve_metrics(struct endpoints *endpoints,
			  const struct http_request *request __attribute__((unused)),
			  struct http_response *response)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&response->body, COMPRESS_NONE);

	metrics_write(endpoints->metrics, &sink);
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
}

/* A receiver that is down, or a full disk, is no ill health: a restart would only lose data. */
static void serve_health(struct endpoints *endpoints,
			 const struct http_request *request __attribute__((unused)),
			 struct http_response *response)
{
	int64_t sampled_ns = endpoints->metrics->sampled_ns;

	if (!sampled_ns || clock_ns(CLOCK_MONOTONIC) - sampled_ns > STALL_NS) {
		http_refuse(response, MHD_HTTP_SERVICE_UNAVAILABLE,
			    error_new("sampling has %s", sampled_ns ? "stalled" : "not begun"));
		return;
	}
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
	vec_append(&response->body, "ok\n", strlen("ok\n"));
}

static const struct route {
	const char *path;
	void (*serve)(struct endpoints *endpoints, const struct http_request *request,
		      struct http_response *response);
	bool is_public; /* needs no token */
} routes[] = {
	{ "/debug/pprof/profile", serve_profile },
	{ "/metrics", serve_metrics },
	{ "/healthz", serve_health, .is_public = true },
};

static const struct route *find_route(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (strcmp(path, routes[i].path) == 0)
			return &routes[i];
	return NULL;
}

static struct error *read_token(const char *path, char **token)
{
	return error_wrap(secret_read_line(path, token), "cannot use the token in %s", path);
}

/* The file is read for each request, so that the token can be rotated without a reload. */
static bool is_allowed(struct endpoints *endpoints, const struct http_request *request)
{
	AUTO_FREE char *token = NULL;

	if (!endpoints->settings->token_file)
		return true;
	struct error *error = read_token(endpoints->settings->token_file, &token);
	WHILE_LOCKED(&endpoints->token_lock);

	return fault_note(&endpoints->token_fault, error_advise(error, "every client is refused"),
			  "the token can be read again") &&
	       http_request_has_token(request, token);
}

static void handle(void *context, const struct http_request *request,
		   struct http_response *response)
{
	struct endpoints *endpoints = context;
	const struct route *route = find_route(request->path);

	http_add_header(response, "X-Content-Type-Options", "nosniff");
	if (!(route && route->is_public) && !is_allowed(endpoints, request)) {
		http_add_header(response, "WWW-Authenticate", "Bearer realm=\"plumbline\"");
		http_add_header(response, "WWW-Authenticate", "Basic realm=\"plumbline\"");
		http_refuse(
			response, MHD_HTTP_UNAUTHORIZED,
			error_new("send the daemon's token as `Authorization: Bearer TOKEN`, or as "
				  "the password of any user"));
	} else if (endpoints->page && text_starts_with(request->path, PAGE_PATH)) {
		daemon_page_serve(endpoints->page, request, response);
	} else if (strcmp(request->method, "GET") != 0) {
		http_add_header(response, "Allow", "GET");
		http_refuse(response, MHD_HTTP_METHOD_NOT_ALLOWED, error_new("use GET"));
	} else if (route) {
		route->serve(endpoints, request, response);
	} else {
		http_refuse(
			response, MHD_HTTP_NOT_FOUND,
			error_new("the routes are /debug/pprof/profile, /metrics, /healthz and, "
				  "with continuous.listen_page, " PAGE_PATH "/"));
	}
}

struct error *endpoints_create(const struct continuous_settings *continuous,
			       struct history *history, const struct metrics *metrics,
			       struct endpoints **out)
{
	const struct listen_settings *settings = &continuous->listen;
	CLEANUP(endpoints_destroyp) struct endpoints *endpoints = xcalloc(1, sizeof(*endpoints));
	AUTO_FREE char *token = NULL;

	*endpoints = (struct endpoints){ settings,
					 { history, eventfd(0, EFD_CLOEXEC) },
					 metrics,
					 .token_lock = PTHREAD_MUTEX_INITIALIZER };
	if (endpoints->pulls.stop_fd < 0)
		return error_errno(errno, "cannot listen on %s", settings->address);
	if (settings->token_file)
		TRY(read_token(settings->token_file, &token));
	if (settings->serves_page) {
		endpoints->page = xcalloc(1, sizeof(*endpoints->page));
		TRY(daemon_page_init(endpoints->page, continuous));
	}
	TRY(http_server_create(settings->address, settings->tls.key_file ? &settings->tls : NULL,
			       handle, endpoints, &endpoints->server));
	*out = TAKE(endpoints);
	return NULL;
}

void endpoints_destroy(struct endpoints *endpoints)
{
	eventfd_write(endpoints->pulls.stop_fd, 1);
	if (endpoints->page)
		asker_stop(&endpoints->page->asker);
	http_server_destroy(endpoints->server);
	if (endpoints->page)
		page_server_deinit(endpoints->page);
	free(endpoints->page);
	closep(&endpoints->pulls.stop_fd);
	free(endpoints);
}
