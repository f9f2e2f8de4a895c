/* `plumbline snapshot`: asks the running daemon for its recent past. */
#include "app/command.h"
#include "app/range_options.h"
#include "daemon/control.h"
#include "settings/syntax.h"

enum {
	KEY_LAST = 0x100,
	KEY_CONTROL_SOCKET,
};

struct request {
	struct joiner_request *common;
	const char *last, *socket_path;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request->common;
	else if (key == KEY_LAST)
		request->last = argument;
	else if (key == KEY_CONTROL_SOCKET)
		request->socket_path = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "last", KEY_LAST, "DURATION", 0, "How far back to go (default: 1m)" },
		{ "control-socket", KEY_CONTROL_SOCKET, "PATH", 0,
		  "The daemon's socket, if it is not the file's or the default one" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &joiner_argp }, { 0 } };
	static const struct argp argp = { options, parse_option, "-o OUT",
					  "Save the running daemon's past, up to this moment.",
					  children };
	CLEANUP(joiner_request_deinit) struct joiner_request common = { 0 };
	struct request request = { &common, "1m" };
	int64_t last_ns = 0, length_ns = 0;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(error_wrap(parse_duration(request.last, &last_ns), "--last"));
	if (!last_ns)
		return error_usage("--last must be more than 0");
	TRY(joiner_request_prepare(&common));
	const char *path = request.socket_path ?: common.settings.continuous.control_socket;

	TRY(check_socket_path(path));
	TRY(control_take_snapshot(path, last_ns, &common.joiner));
	TRY(joiner_request_write(&common, &length_ns));
	if (length_ns < last_ns - NS_PER_SECOND)
		warning("the daemon's history reaches back only %.1f s; `plumbline extract` reads "
			"what its store has of earlier times",
			(double)length_ns / NS_PER_SECOND);
	return NULL;
}

const struct command command_snapshot = {
	.name = "snapshot",
	.summary = "Save the daemon's recent past",
	.run = run,
	.handles_only_profiles = true,
};
