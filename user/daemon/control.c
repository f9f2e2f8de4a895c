#include "daemon/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/units.h"

#define CLIENT_TIMEOUT_NS (90 * NS_PER_SECOND)
#define STRANGE_PEER "the other side speaks another protocol; use one version of Plumbline for both"

enum {
	PIECE_LIMIT_BYTES = 256 << 20
};

struct header {
	uint32_t kind, size_bytes;
	int64_t duration_ns;
};

struct sockaddr_un control_address(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return address;
}

/* `direction` is POLLIN or POLLOUT. */
static struct error *transfer(const struct control_link *link, short direction, void *bytes,
			      size_t size_bytes)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + link->timeout_ns;

	for (uint8_t *next = bytes; size_bytes;) {
		struct pollfd fds[] = { { link->fd, direction }, { link->stop_fd, POLLIN } };
		int64_t left_ms = MAX(deadline_ns - clock_ns(CLOCK_MONOTONIC), 0) / NS_PER_MS;

		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), (int)left_ms)) <= 0 ||
		    !fds[0].revents)
			return error_new("the other side stopped answering");
		ssize_t done = direction == POLLIN ? recv(link->fd, next, size_bytes, MSG_DONTWAIT)
						   : send(link->fd, next, size_bytes,
							  MSG_DONTWAIT | MSG_NOSIGNAL);

		if (done < 0 && errno == EAGAIN)
			continue;
		if (done <= 0)
			return error_new("the other side hung up");
		next += done;
		size_bytes -= done;
	}
	return NULL;
}

struct error *control_send(const struct control_link *link, enum control_kind kind,
			   int64_t duration_ns, struct bytes payload)
{
	struct header header = { kind, payload.size, duration_ns };

	TRY(transfer(link, POLLOUT, &header, sizeof(header)));
	return transfer(link, POLLOUT, (void *)payload.data, payload.size);
}

struct error *control_receive_request(const struct control_link *link, int64_t *last_ns)
{
	struct header header = { 0 };

	TRY(transfer(link, POLLIN, &header, sizeof(header)));
	if (header.kind != CONTROL_SNAPSHOT || header.size_bytes || header.duration_ns <= 0)
		return error_new(STRANGE_PEER);
	*last_ns = header.duration_ns;
	return NULL;
}

struct error *control_receive_pieces(const struct control_link *link, struct joiner *joiner)
{
	for (;;) {
		struct header header = { 0 };

		TRY(transfer(link, POLLIN, &header, sizeof(header)));
		if (header.kind == CONTROL_END)
			return NULL;
		if ((header.kind != CONTROL_PIECE && header.kind != CONTROL_FAILURE) ||
		    header.size_bytes > PIECE_LIMIT_BYTES)
			return error_new(STRANGE_PEER);
		AUTO_FREE uint8_t *payload = xcalloc(header.size_bytes + 1, 1);

		TRY(transfer(link, POLLIN, payload, header.size_bytes));
		if (header.kind == CONTROL_FAILURE)
			return error_new("%s", (char *)payload);
		TRY(joiner_add_encoded(joiner, (struct bytes){ payload, header.size_bytes },
				       header.duration_ns));
	}
}

struct error *control_take_snapshot(const char *path, int64_t last_ns, struct joiner *joiner)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct control_link link = { fd, -1, CLIENT_TIMEOUT_NS };
	struct sockaddr_un address = control_address(path);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		const char *remedy = errno == EACCES
					     ? "only the daemon's user may ask it: try sudo"
					     : "start `plumbline daemon`, or name its file with -c";

		return error_advise(error_errno(errno, "cannot reach a daemon at %s", path), "%s",
				    remedy);
	}
	return error_wrap(control_send(&link, CONTROL_SNAPSHOT, last_ns, (struct bytes){ 0 })
				  ?: control_receive_pieces(&link, joiner),
			  "no snapshot from the daemon at %s", path);
}
