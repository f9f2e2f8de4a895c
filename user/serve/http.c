#include "serve/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>

#include "base/late_library.h"
#include "base/secret_file.h"
#include "base/signals.h"

#define MHD_LIBRARY "libmicrohttpd.so.12"
#define MHD_add_response_header LATE_FUNCTION(MHD_LIBRARY, MHD_add_response_header)
#define MHD_basic_auth_get_username_password \
	LATE_FUNCTION(MHD_LIBRARY, MHD_basic_auth_get_username_password)
#define MHD_create_response_from_buffer LATE_FUNCTION(MHD_LIBRARY, MHD_create_response_from_buffer)
#define MHD_create_response_from_fd LATE_FUNCTION(MHD_LIBRARY, MHD_create_response_from_fd)
#define MHD_destroy_response LATE_FUNCTION(MHD_LIBRARY, MHD_destroy_response)
#define MHD_free LATE_FUNCTION(MHD_LIBRARY, MHD_free)
#define MHD_get_connection_info LATE_FUNCTION(MHD_LIBRARY, MHD_get_connection_info)
#define MHD_get_connection_values LATE_FUNCTION(MHD_LIBRARY, MHD_get_connection_values)
#define MHD_get_daemon_info LATE_FUNCTION(MHD_LIBRARY, MHD_get_daemon_info)
#define MHD_lookup_connection_value LATE_FUNCTION(MHD_LIBRARY, MHD_lookup_connection_value)
#define MHD_queue_response LATE_FUNCTION(MHD_LIBRARY, MHD_queue_response)
#define MHD_start_daemon LATE_FUNCTION(MHD_LIBRARY, MHD_start_daemon)
#define MHD_stop_daemon LATE_FUNCTION(MHD_LIBRARY, MHD_stop_daemon)

#define BEARER "Bearer "
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
	BODY_LIMIT_BYTES = 64 << 10,
	CONNECTION_LIMIT = 64,
	IDLE_TIMEOUT_SECONDS = 30,
};

struct http_server {
	struct MHD_Daemon *daemon;
	http_handler *handler;
	void *context;
};

int http_request_socket(const struct http_request *request)
{
	return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

const char *http_request_header(const struct http_request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_request_parameter(const struct http_request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result add_parameter(void *parameters,
				     enum MHD_ValueKind kind __attribute__((unused)),
				     const char *name, const char *value)
{
	if (*name || value)
		vec_push((struct http_parameter_vec *)parameters,
			 (struct http_header){ name, value ?: "" });
	return MHD_YES;
}

struct http_parameter_vec http_request_parameters(const struct http_request *request)
{
	struct http_parameter_vec parameters = { 0 };

	MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
				  &parameters);
	return parameters;
}

/* The time taken does not say how much of a guess was right. */
static bool is_secret(const char *guess, const char *secret)
{
	size_t length = strlen(secret), guess_length = strlen(guess);
	volatile size_t difference = length ^ guess_length;

	for (size_t i = 0; i < guess_length; i++)
		difference |= (uint8_t)(guess[i] ^ secret[i % (length + 1)]);
	return !difference;
}

DEFINE_CLEANUP(char *, MHD_free)

bool http_request_has_token(const struct http_request *request, const char *token)
{
	const char *given = http_request_header(request, "Authorization");

	if (given && strncasecmp(given, BEARER, strlen(BEARER)) == 0) {
		given += strlen(BEARER);
		return is_secret(given + strspn(given, " "), token);
	}
	CLEANUP(MHD_freep) char *password = NULL;
	CLEANUP(MHD_freep)
	char *user = MHD_basic_auth_get_username_password(request->connection, &password);

	return user && password && is_secret(password, token);
}

void http_refuse(struct http_response *response, unsigned int status, struct error *error)
{
	response->status = status;
	response->body.count = 0;
	http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
	vec_append(&response->body, error->message, strlen(error->message));
	vec_push(&response->body, '\n');
	error_destroy(error);
}

static struct MHD_Response *reply_with_file(int fd)
{
	struct MHD_Response *reply = MHD_create_response_from_fd(lseek(fd, 0, SEEK_END), fd);

	if (!reply)
		close(fd);
	return reply;
}

static enum MHD_Result respond(const struct http_server *server, const struct http_request *request)
{
	struct http_response response = { .status = MHD_HTTP_NOT_FOUND, .body_fd = -1 };
	struct MHD_Response *reply;

	server->handler(server->context, request, &response);
	if (response.body_fd >= 0)
		reply = reply_with_file(response.body_fd);
	else
		reply = MHD_create_response_from_buffer(response.body.count, response.body.items,
							MHD_RESPMEM_MUST_COPY);
	if (reply)
		vec_for_each(header, &response.headers)
			MHD_add_response_header(reply, header->name, header->value);
	enum MHD_Result result = MHD_queue_response(request->connection, response.status, reply);

	MHD_destroy_response(reply);
	vec_free(&response.headers);
	vec_free(&response.body);
	free(response.owned_text);
	return result;
}

/* Called for the headers, for each part of the body, and once more when the request is whole. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version __attribute__((unused)),
				  const char *part, size_t *part_bytes, void **state)
{
	struct byte_vec *body = *state;

	if (!body) {
		*state = xcalloc(1, sizeof(*body));
		return MHD_YES;
	}
	if (*part_bytes > BODY_LIMIT_BYTES - body->count)
		return MHD_NO;
	if (*part_bytes) {
		vec_append(body, part, *part_bytes);
		*part_bytes = 0;
		return MHD_YES;
	}
	vec_push(body, '\0');
	return respond(server,
		       &(struct http_request){ method, path, (char *)body->items, connection });
}

static void on_completion(void *server __attribute__((unused)),
			  struct MHD_Connection *connection __attribute__((unused)), void **state,
			  enum MHD_RequestTerminationCode reason __attribute__((unused)))
{
	if (*state)
		vec_free(*state);
	free(TAKE(*state));
}

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* The socket is made here, as libmicrohttpd would not say why it could not. */
static struct error *listen_at(const char *address, int *out_fd)
{
	const char *colon = strrchr(address, ':');

	if (!colon)
		return error_usage("'%s' is not an address such as 127.0.0.1:7070", address);
	int brackets = *address == '[' && colon[-1] == ']';
	AUTO_FREE char *host = xstrndup(address + brackets, colon - address - 2 * brackets);
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV | AI_PASSIVE,
					.ai_socktype = SOCK_STREAM };
	CLEANUP(freeaddrinfop) struct addrinfo *found = NULL;
	int failure = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);

	if (failure)
		return error_usage("cannot listen on %s: %s", address, gai_strerror(failure));
	AUTO_CLOSE int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, CONNECTION_LIMIT))
		return error_errno(errno, "cannot listen on %s", address);
	*out_fd = take_fd(&fd);
	return NULL;
}

struct error *http_server_create(const char *address, const struct http_tls *tls,
				 http_handler *handler, void *context, struct http_server **out)
{
	WITH_SIGNALS_HELD;
	AUTO_FREE char *certificate = NULL;
	AUTO_FREE char *key = NULL;
	int fd = -1;

	if (tls) {
		TRY(error_wrap(secret_read(tls->certificate_file, &certificate),
			       "cannot use the certificate in %s", tls->certificate_file));
		TRY(error_wrap(secret_read(tls->key_file, &key), "cannot use the key in %s",
			       tls->key_file));
	}
	TRY(late_library_load(MHD_LIBRARY));
	TRY(listen_at(address, &fd));
	AUTO_FREE struct http_server *server = xcalloc(1, sizeof(*server));

	*server = (struct http_server){ .handler = handler, .context = context };
	server->daemon = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | (tls ? MHD_USE_TLS : 0) |
			MHD_USE_THREAD_PER_CONNECTION,
		0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_NOTIFY_COMPLETED, on_completion, NULL, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTION_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_SECONDS,
		tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, certificate,
		MHD_OPTION_HTTPS_MEM_KEY, key, MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
		MHD_OPTION_END);
	if (!server->daemon && tls)
		return error_new("cannot serve HTTPS on %s; %s must hold a certificate and %s its "
				 "key, both in PEM format and without a passphrase",
				 address, tls->certificate_file, tls->key_file);
	if (!server->daemon)
		return error_new("cannot start the HTTP server on %s", address);
	*out = TAKE(server);
	return NULL;
}

void http_server_destroy(struct http_server *server)
{
	if (server)
		MHD_stop_daemon(server->daemon);
	free(server);
}

uint16_t http_server_port(const struct http_server *server)
{
	return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}
