/* Both ends of the control socket, each reading the input as what the other sent. */
#include "fuzz.h"

#include <sys/socket.h>

#include "daemon/control.h"

/* A link whose peer has sent as much of the input as fits, and has hung up. */
static struct control_link link_with(const uint8_t *data, size_t size)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		abort();
	send(fds[1], data, size, MSG_DONTWAIT);
	close(fds[1]);
	return (struct control_link){ fds[0], -1 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct control_link daemon = link_with(data, size), client = link_with(data, size);
	CLEANUP(joiner_deinit) struct joiner joiner = { 0 };
	int64_t last_ns = 0;
	CLEANUP(error_destroyp) struct error *refusal = control_receive_request(&daemon, &last_ns);

	if (!refusal && last_ns <= 0)
		abort();
	error_destroy(control_receive_pieces(&client, &joiner));
	profile_destroy(joiner_finish(&joiner));
	close(daemon.fd);
	close(client.fd);
	return 0;
}
