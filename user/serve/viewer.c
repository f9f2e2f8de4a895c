#include "serve/viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "format/format.h"
#include "profile/totals.h"
#include "serve/code_views.h"
#include "serve/page.h"
#include "store/query.h"

#define HOST "127.0.0.1"
#define PROFILE_LIMIT_BYTES ((size_t)UINT32_MAX)
#define TIME_LIMIT_NS (5 * NS_PER_MINUTE)

enum {
	QUESTIONS_AT_ONCE = 4
};

struct viewer_server {
	struct page_server page;
	/* In memory, and as they are: the Firefox Profiler knows gzip and both containers. */
	int file_fds[ASKER_MAX_FILES];
	struct profile *profile; /* only of a single file, for that viewer */
	struct code_views views;
	pthread_mutex_t views_lock; /* the disassembler is not for several threads */
	char *token;
	struct http_server *http;
};

typedef struct error *code_view(const struct code_views *views, const char *body,
				struct json_writer *reply);

/* What follows the token in a path, or NULL. The time taken does not tell how much matched. */
static const char *route_of(const char *path, const char *token)
{
	size_t length = strlen(token);
	int difference = 0;

	if (*path++ != '/' || strlen(path) <= length)
		return NULL;
	for (size_t i = 0; i < length; i++)
		difference |= path[i] ^ token[i];
	return difference ? NULL : path + length;
}

/* The viewer shows the reason for a failure only if it comes with status 200. */
static void answer(code_view *view, struct viewer_server *server, const char *body,
		   struct http_response *response)
{
	WHILE_LOCKED(&server->views_lock);
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&response->body, COMPRESS_NONE);
	CLEANUP(json_writer_deinit) struct json_writer reply;

	json_writer_init(&reply, &sink, JSON_COMPACT);
	json_begin_object(&reply, NULL);
	CLEANUP(error_destroyp) struct error *error = view(&server->views, body, &reply);

	if (error) {
		AUTO_FREE char *message = text_printable(error->message);

		json_put_string(&reply, "error", message);
	}
	json_end_object(&reply);
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "application/json");
}

static void allow_request(const struct http_request *request, struct http_response *response)
{
	const char *headers = http_request_header(request, "Access-Control-Request-Headers");

	response->status = MHD_HTTP_NO_CONTENT;
	http_add_header(response, "Access-Control-Allow-Methods", "POST, GET, OPTIONS");
	http_add_header(response, "Access-Control-Allow-Private-Network", "true");
	http_add_header(response, "Access-Control-Max-Age", "86400");
	if (headers)
		http_add_header(response, "Access-Control-Allow-Headers", headers);
}

/* The Firefox Profiler asks from an origin of its own. */
static void serve_viewer(struct viewer_server *server, const char *route,
			 const struct http_request *request, struct http_response *response)
{
	bool is_get = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
	bool is_post = strcmp(request->method, "POST") == 0;

	http_add_header(response, "Access-Control-Allow-Origin", "*");
	http_add_header(response, "Cache-Control", "no-store");
	if (strcmp(request->method, "OPTIONS") == 0) {
		allow_request(request, response);
	} else if (is_get && strcmp(route, "/profile.json") == 0) {
		response->body_fd = fcntl(server->file_fds[0], F_DUPFD_CLOEXEC, 0);
		response->status =
			response->body_fd < 0 ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
		http_add_header(response, "Content-Type", "application/octet-stream");
	} else if (is_post && strcmp(route, "/source/v1") == 0) {
		answer(code_views_source, server, request->body, response);
	} else if (is_post && strcmp(route, "/asm/v1") == 0) {
		answer(code_views_assembly, server, request->body, response);
	}
}

static void handle(void *context, const struct http_request *request,
		   struct http_response *response)
{
	struct viewer_server *server = context;
	const char *route = route_of(request->path, server->token);

	if (!route || *route != '/')
		return;
	http_add_header(response, "X-Content-Type-Options", "nosniff");
	if (server->profile && !page_has_route(route))
		serve_viewer(server, route, request, response);
	else
		page_serve(&server->page, route, request, response);
}

static struct error *hold_in_memory(const struct byte_vec *file, int *fd)
{
	*fd = memfd_create("profile", MFD_CLOEXEC);
	struct sink sink = sink_to_file(*fd, COMPRESS_NONE);

	sink_write(&sink, file->items, file->count);
	int failure = sink_close(&sink);

	return failure ? error_errno(failure, "cannot keep it in memory") : NULL;
}

/* Every answer is then of the same contents, though the file be a pipe or be recorded anew. */
static struct error *load(const char *path, int *memory_fd, struct profile **profile)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(vec_free) struct byte_vec file = { 0 };

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	struct error *error = file_read_all(fd, PROFILE_LIMIT_BYTES, &file);

	error = error ?: profile_read_bytes((struct bytes){ file.items, file.count }, profile);
	/* The Firefox Profiler reads neither pprof nor folded stacks. */
	if (!error && profile_is_untimed(*profile)) {
		file.count = 0;
		error = output_encode(*profile, ".json", &file);
	}
	return error_wrap(error ?: hold_in_memory(&file, memory_fd), "cannot read %s", path);
}

static struct error *take_files(struct viewer_server *server, const struct viewer_options *options)
{
	struct page_server *page = &server->page;

	vec_push(&page->subject, xstrdup("--"));
	for (size_t i = 0; i < options->path_count; i++) {
		CLEANUP(profile_destroyp) struct profile *profile = NULL;

		TRY(load(options->paths[i], &server->file_fds[i], &profile));
		page->asker.file_fds[page->asker.file_count++] = server->file_fds[i];
		vec_push(&page->subject, xstrdup(options->paths[i]));
		if (options->path_count == 1)
			server->profile = TAKE(profile);
	}
	server->views = (struct code_views){ server->profile, options->symbol_directories };
	page->has_code_views = server->profile;
	return NULL;
}

static struct error *prepare_page(struct viewer_server *server,
				  const struct viewer_options *options)
{
	struct page_server *page = &server->page;
	const int64_t machine_bytes = sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct span extent;

	TRY(asker_init(&page->asker, (struct asker_limits){ QUESTIONS_AT_ONCE, TIME_LIMIT_NS,
							    machine_bytes / 2 }));
	page->hosts_advice = "use " HOST " or localhost, through `ssh -L` if need be";
	page->viewer = options->site;
	page->serves_sources = true;
	vec_for_each(directory, options->symbol_directories)
		vec_push(&page->subject, xasprintf("--symbol-dir=%s", *directory));
	if (!options->store_directory)
		return take_files(server, options);
	page_server_show_store(page, options->store_directory, options->trigger_directory);
	return store_resolve_range(&(struct store_query){ options->store_directory, 0, INT64_MAX },
				   &extent);
}

struct error *viewer_server_create(const struct viewer_options *options, struct viewer_server **out)
{
	CLEANUP(viewer_server_destroyp) struct viewer_server *server = xcalloc(1, sizeof(*server));
	AUTO_FREE char *address = xasprintf(HOST ":%u", options->port);
	uint64_t random[2];

	*server = (struct viewer_server){ .file_fds = { -1, -1 },
					  .views_lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(prepare_page(server, options));
	if (getentropy(random, sizeof(random)))
		return error_errno(errno, "cannot make a random token");
	server->token = xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	TRY(http_server_create(address, NULL, handle, server, &server->http));
	*out = TAKE(server);
	return NULL;
}

void viewer_server_destroy(struct viewer_server *server)
{
	if (!server)
		return;
	asker_stop(&server->page.asker);
	http_server_destroy(server->http);
	page_server_deinit(&server->page);
	profile_destroy(server->profile);
	for (size_t i = 0; i < ARRAY_SIZE(server->file_fds); i++)
		closep(&server->file_fds[i]);
	free(server->token);
	free(server);
}

uint16_t viewer_server_port(const struct viewer_server *server)
{
	return http_server_port(server->http);
}

char *viewer_server_page_link(const struct viewer_server *server)
{
	return xasprintf("http://" HOST ":%u/%s/", viewer_server_port(server), server->token);
}

char *viewer_server_link(const struct viewer_server *server)
{
	const char *site = server->page.viewer;
	AUTO_FREE char *base = xasprintf("http%%3A%%2F%%2F" HOST "%%3A%u%%2F%s",
					 viewer_server_port(server), server->token);

	return xasprintf("%s%sfrom-url/%s%%2Fprofile.json/?symbolServer=%s", site,
			 text_ends_with(site, "/") ? "" : "/", base, base);
}
