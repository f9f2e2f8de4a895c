#include "serve/page.h"

#include <arpa/inet.h>
#include <microhttpd.h>

#include "format/page/page.h"

/* Only these flags can come from a request. None of them names a file to write or a store. */
static const char *const valued_flags[] = {
	"from",	  "to",	       "old-from", "old-to", "measure", "marker", "where", "process",
	"thread", "threshold", "group-by", "steps",  "format",	"file",	  NULL,
};
static const char *const switches[] = { "no-inlines", "scripts-only", "absolute", NULL };
static const char *const questions[] = { "start", "data", "trend", "export", "source", NULL };

static bool is_listed(const char *const *list, const char *word)
{
	while (*list && strcmp(*list, word) != 0)
		list++;
	return *list;
}

void page_server_show_store(struct page_server *server, const char *directory,
			    const char *trigger_directory)
{
	vec_push(&server->subject, xasprintf("--store=%s", directory));
	if (trigger_directory)
		vec_push(&server->subject, xasprintf("--triggers=%s", trigger_directory));
}

void page_server_deinit(struct page_server *server)
{
	asker_deinit(&server->asker);
	string_vec_free(&server->subject);
	string_vec_free(&server->hosts);
	string_vec_free(&server->public_hosts);
}

/* Of HOST:PORT or [IPV6]:PORT, with or without the port. */
static char *host_of(const char *authority)
{
	return *authority == '[' ? xstrndup(authority + 1, strcspn(authority + 1, "]"))
				 : xstrndup(authority, strcspn(authority, ":"));
}

static bool is_among(const struct string_vec *hosts, const char *authority)
{
	AUTO_FREE char *host = host_of(authority);

	vec_for_each(allowed, hosts)
		if (strcasecmp(*allowed, host) == 0)
			return true;
	return false;
}

/* Another site can point a name of its own at our address, and the browser would then trust it. */
static struct error *check_host(const struct page_server *server, const char *authority)
{
	AUTO_FREE char *host = host_of(authority);
	struct in6_addr address;

	if (strcasecmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &address) ||
	    inet_pton(AF_INET6, host, &address) || is_among(&server->hosts, authority) ||
	    is_among(&server->public_hosts, authority))
		return NULL;
	return error_new("the page is not served under this host name; %s", server->hosts_advice);
}

/* A browser names the origin of every POST. Behind a proxy, that may differ from the Host. */
static struct error *check_origin(const struct page_server *server, const char *authority,
				  const char *origin)
{
	const char *scheme_end = origin ? strstr(origin, "://") : NULL;

	if (!origin || (scheme_end && (strcasecmp(scheme_end + 3, authority) == 0 ||
				       is_among(&server->public_hosts, scheme_end + 3))))
		return NULL;
	return error_new("only the page itself may ask");
}

static void describe_server(struct json_writer *json, const void *context)
{
	const struct page_server *server = context;

	json_begin_object(json, "server");
	json_put_string(json, "viewer", server->viewer);
	json_put_bool(json, "hasCodeViews", server->has_code_views);
	json_end_object(json);
}

static void serve_markup(const struct page_server *server, struct http_response *response)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(&response->body, COMPRESS_NONE);

	page_write_html(&sink, true, describe_server, server);
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "text/html; charset=utf-8");
	http_add_header(response, "X-Frame-Options", "DENY");
}

static struct error *ask(struct page_server *server, const char *question,
			 const struct http_request *request, struct answer *answer)
{
	CLEANUP(vec_free) struct http_parameter_vec parameters = http_request_parameters(request);
	CLEANUP(string_vec_free) struct string_vec words = { 0 };

	if (strcmp(question, "source") == 0 && !server->serves_sources)
		return error_new("the daemon serves no source files; `plumbline open` does");
	vec_push(&words, xstrdup(question));
	vec_for_each(parameter, &parameters) {
		if (is_listed(valued_flags, parameter->name))
			vec_push(&words, xasprintf("--%s=%s", parameter->name, parameter->value));
		else if (is_listed(switches, parameter->name))
			vec_push(&words, xasprintf("--%s", parameter->name));
		else
			return error_usage("the page has no parameter '%s'", parameter->name);
	}
	vec_for_each(word, &server->subject)
		vec_push(&words, xstrdup(*word));
	return asker_ask(&server->asker, &words, http_request_socket(request), answer);
}

static void serve_answer(struct page_server *server, const char *question,
			 const struct http_request *request, struct http_response *response)
{
	CLEANUP(answer_deinit) struct answer answer = { -1 };
	struct error *error = ask(server, question, request, &answer);

	if (error) {
		http_refuse(response,
			    error->status == STATUS_USAGE ? MHD_HTTP_BAD_REQUEST
							  : MHD_HTTP_UNPROCESSABLE_CONTENT,
			    error);
		return;
	}
	response->status = MHD_HTTP_OK;
	response->body_fd = take_fd(&answer.fd);
	http_add_header(response, "Content-Type", "application/octet-stream");
	if (answer.warning)
		http_add_header(response, "Plumbline-Warning",
				response->owned_text = TAKE(answer.warning));
}

bool page_has_route(const char *route)
{
	return !route[1] || is_listed(questions, route + 1);
}

void page_serve(struct page_server *server, const char *route, const struct http_request *request,
		struct http_response *response)
{
	const char *authority = http_request_header(request, "Host") ?: "";
	const char *name = route + 1, *method = *name ? "POST" : "GET";
	struct error *refusal =
		check_host(server, authority)
			?: check_origin(server, authority, http_request_header(request, "Origin"));

	http_add_header(response, "Cache-Control", "no-store");
	if (refusal) {
		http_refuse(response, MHD_HTTP_FORBIDDEN, refusal);
	} else if (!page_has_route(route)) {
		response->status = MHD_HTTP_NOT_FOUND;
	} else if (strcmp(request->method, method) != 0) {
		http_add_header(response, "Allow", method);
		http_refuse(response, MHD_HTTP_METHOD_NOT_ALLOWED, error_new("use %s", method));
	} else if (*name) {
		serve_answer(server, name, request, response);
	} else {
		serve_markup(server, response);
	}
}
