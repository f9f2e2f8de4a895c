/* A small HTTP server on libmicrohttpd, with one handler and a thread for each connection. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct http_request {
	const char *method;
	const char *path; /* decoded, without the query */
	const char *body; /* NUL-terminated; a request with more than 64 KiB is dropped */
	struct MHD_Connection *connection;
};

struct http_header {
	const char *name, *value;
};

/* It starts as an empty 404. Headers are borrowed until the handler's caller has copied them. */
struct http_response {
	unsigned int status;
	VEC(struct http_header) headers;
	struct byte_vec body;
	int body_fd;	  /* unless -1, a file that is sent whole in place of `body`, and closed */
	char *owned_text; /* for a header to borrow; it is freed */
};

typedef void http_handler(void *context, const struct http_request *request,
			  struct http_response *response);

struct http_server;

/* The names of two files in PEM format. */
struct http_tls {
	char *certificate_file, *key_file;
};

/*
 * `address` is "HOST:PORT", "[IPV6]:PORT", or ":PORT" for every IPv4 address. Port 0 means any free
 * one. With `tls`, which may be NULL, the server speaks only HTTPS.
 */
struct error *http_server_create(const char *address, const struct http_tls *tls,
				 http_handler *handler, void *context, struct http_server **out);
/* Waits for a running handler to return. */
void http_server_destroy(struct http_server *server);
DEFINE_CLEANUP(struct http_server *, http_server_destroy)
uint16_t http_server_port(const struct http_server *server);

/* The connection's, which tells whether the client is still there. */
int http_request_socket(const struct http_request *request);
/* NULL if the request has no such header. */
const char *http_request_header(const struct http_request *request, const char *name);
/* NULL if the query has no such parameter. */
const char *http_request_parameter(const struct http_request *request, const char *name);

/* The query's parameters in order, borrowed from the request. One without `=` has the value "". */
struct http_parameter_vec VEC_OF(struct http_header);
struct http_parameter_vec http_request_parameters(const struct http_request *request);
/* Whether it brings this as a bearer token or, as a browser can, as the password of any user. */
bool http_request_has_token(const struct http_request *request, const char *token);

/* Answers with the error's message, and destroys it. */
void http_refuse(struct http_response *response, unsigned int status, struct error *error);

static inline void http_add_header(struct http_response *response, const char *name,
				   const char *value)
{
	vec_push(&response->headers, (struct http_header){ name, value });
}
