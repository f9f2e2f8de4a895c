#include "daemon/control_server.h"

#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/directory.h"
#include "daemon/control.h"

/* A client that stalls holds one thread for this long. It asks at once, but joins as it reads. */
#define REQUEST_TIMEOUT_NS NS_PER_SECOND
#define ANSWER_TIMEOUT_NS (10 * NS_PER_SECOND)

enum {
	THREAD_COUNT = 4,
	BACKLOG = 64,
	ACCEPT_RETRY_MS = 100,
};

struct control_server {
	const char *bound_path;
	struct history *history;
	int listen_fd, stop_fd;
	pthread_t threads[THREAD_COUNT];
};

static struct error *send_piece(void *link, struct bytes encoded, int64_t skip_ns)
{
	return control_send(link, CONTROL_PIECE, skip_ns, encoded);
}

/* Who connected, in case somebody has opened up the socket's mode. */
static struct error *check_peer(int fd)
{
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ||
	    (peer.uid && peer.uid != geteuid()))
		return error_new("only the daemon's user may ask it");
	return NULL;
}

static struct error *serve(struct control_server *server, int fd)
{
	struct control_link link = { fd, server->stop_fd, REQUEST_TIMEOUT_NS };
	int64_t last_ns = 0;
	CLEANUP(error_destroyp) struct error *refusal = control_receive_request(&link, &last_ns);
	int64_t now_ns = clock_ns(CLOCK_BOOTTIME);

	refusal = refusal ?: check_peer(fd) ?: history_catch_up(server->history, now_ns);
	if (refusal)
		return control_send(
			&link, CONTROL_FAILURE, 0,
			(struct bytes){ (uint8_t *)refusal->message, strlen(refusal->message) });
	link.timeout_ns = ANSWER_TIMEOUT_NS;
	TRY(history_visit(server->history, now_ns - last_ns, now_ns, send_piece, &link));
	return control_send(&link, CONTROL_END, 0, (struct bytes){ 0 });
}

static void *run(void *context)
{
	struct control_server *server = context;
	struct pollfd stop = { server->stop_fd, POLLIN };

	for (int pause_ms = 0; poll(&stop, 1, pause_ms) <= 0;) {
		AUTO_CLOSE int fd = accept4(server->listen_fd, NULL, NULL, SOCK_CLOEXEC);

		pause_ms = fd < 0 ? ACCEPT_RETRY_MS : 0;
		if (fd >= 0)
			error_destroy(serve(server, fd)); /* the client's loss, which it reports */
	}
	return NULL;
}

static struct error *remove_stale_socket(const struct sockaddr_un *address)
{
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const char *path = address->sun_path;
	struct stat status;

	if (lstat(path, &status))
		return NULL;
	if (!S_ISSOCK(status.st_mode))
		return error_new("%s is not a socket; choose another continuous.control_socket",
				 path);
	if (connect(probe, (const struct sockaddr *)address, sizeof(*address)) == 0 ||
	    errno == EAGAIN)
		return error_new("another daemon is using %s; stop it, or choose another "
				 "continuous.control_socket",
				 path);
	if (errno == ECONNREFUSED)
		unlink(path);
	return NULL;
}

static struct error *listen_at(struct control_server *server, const char *path)
{
	struct sockaddr_un address = control_address(path);
	AUTO_FREE char *copy = xstrdup(path);

	TRY(directory_make(dirname(copy), 0700));
	TRY(remove_stale_socket(&address));
	/* The file takes the mode that the socket has when it is bound. */
	if (fchmod(server->listen_fd, 0600) ||
	    bind(server->listen_fd, (struct sockaddr *)&address, sizeof(address)))
		return error_errno(errno, "cannot make the control socket %s", path);
	server->bound_path = path;
	return listen(server->listen_fd, BACKLOG) ? error_errno(errno, "cannot listen on %s", path)
						  : NULL;
}

struct error *control_server_create(const char *path, struct history *history,
				    struct control_server **out)
{
	CLEANUP(control_server_destroyp)
	struct control_server *server = xcalloc(1, sizeof(*server));

	server->history = history;
	server->listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	server->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (server->listen_fd < 0 || server->stop_fd < 0)
		return error_errno(errno, "cannot make the control socket %s", path);
	TRY(listen_at(server, path));
	for (size_t i = 0; i < THREAD_COUNT; i++)
		TRY(thread_start(&server->threads[i], "control", run, server));
	*out = TAKE(server);
	return NULL;
}

void control_server_destroy(struct control_server *server)
{
	if (server->bound_path)
		unlink(server->bound_path);
	eventfd_write(server->stop_fd, 1);
	shutdown(server->listen_fd, SHUT_RDWR);
	for (size_t i = 0; i < THREAD_COUNT; i++)
		thread_join(server->threads[i]);
	closep(&server->listen_fd);
	closep(&server->stop_fd);
	free(server);
}
