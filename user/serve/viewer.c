#include "serve/viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <sys/random.h>

#include "base/file.h"
#include "base/text.h"
#include "format/format.h"
#include "serve/code_views.h"
#include "serve/http.h"

#define HOST "127.0.0.1"
#define PROFILE_LIMIT_BYTES ((size_t)UINT32_MAX)

struct viewer_server {
	struct byte_vec file; /* served as it is: the viewer knows gzip and both containers */
	struct profile *profile;
	struct code_views views;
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
static void answer(code_view *view, const struct code_views *views, const char *body,
		   struct http_response *response)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&response->body, COMPRESS_NONE);
	CLEANUP(json_writer_deinit) struct json_writer reply;

	json_writer_init(&reply, &sink, JSON_COMPACT);
	json_begin_object(&reply, NULL);
	CLEANUP(error_destroyp) struct error *error = view(views, body, &reply);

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

static void handle(void *context, const struct http_request *request,
		   struct http_response *response)
{
	const struct viewer_server *server = context;
	const char *route = route_of(request->path, server->token);
	bool is_get = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
	bool is_post = strcmp(request->method, "POST") == 0;

	if (!route)
		return;
	http_add_header(response, "Access-Control-Allow-Origin", "*");
	http_add_header(response, "Cache-Control", "no-store");
	if (strcmp(request->method, "OPTIONS") == 0) {
		allow_request(request, response);
	} else if (is_get && strcmp(route, "/profile.json") == 0) {
		response->status = MHD_HTTP_OK;
		response->lasting_body = (struct bytes){ server->file.items, server->file.count };
		http_add_header(response, "Content-Type", "application/octet-stream");
	} else if (is_post && strcmp(route, "/source/v1") == 0) {
		answer(code_views_source, &server->views, request->body, response);
	} else if (is_post && strcmp(route, "/asm/v1") == 0) {
		answer(code_views_assembly, &server->views, request->body, response);
	}
}

static struct error *load(struct viewer_server *server, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	struct error *error = file_read_all(fd, PROFILE_LIMIT_BYTES, &server->file);
	struct bytes bytes = { server->file.items, server->file.count };

	TRY(error_wrap(error ?: profile_read_bytes(bytes, &server->profile), "cannot read %s",
		       path));
	if (!profile_fact_text(server->profile, "Recording", FACT_SAMPLE_TIMES))
		return NULL;
	/* The viewer reads neither pprof nor folded stacks. */
	server->file.count = 0;
	return output_encode(server->profile, ".json", &server->file);
}

struct error *viewer_server_create(const struct viewer_options *options, struct viewer_server **out)
{
	CLEANUP(viewer_server_destroyp) struct viewer_server *server = xcalloc(1, sizeof(*server));
	AUTO_FREE char *address = xasprintf(HOST ":%u", options->port);
	uint64_t random[2];

	TRY(load(server, options->profile_path));
	if (getentropy(random, sizeof(random)))
		return error_errno(errno, "cannot make a random token");
	server->token = xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	server->views = (struct code_views){ server->profile, options->symbol_directories };
	TRY(http_server_create(address, NULL, HTTP_SERIAL, handle, server, &server->http));
	*out = TAKE(server);
	return NULL;
}

void viewer_server_destroy(struct viewer_server *server)
{
	if (!server)
		return;
	http_server_destroy(server->http);
	profile_destroy(server->profile);
	vec_free(&server->file);
	free(server->token);
	free(server);
}

uint16_t viewer_server_port(const struct viewer_server *server)
{
	return http_server_port(server->http);
}

char *viewer_server_link(const struct viewer_server *server, const char *site)
{
	AUTO_FREE char *base = xasprintf("http%%3A%%2F%%2F" HOST "%%3A%u%%2F%s",
					 viewer_server_port(server), server->token);

	return xasprintf("%s%sfrom-url/%s%%2Fprofile.json/?symbolServer=%s", site,
			 text_ends_with(site, "/") ? "" : "/", base, base);
}
