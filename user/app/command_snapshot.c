/* `plumbline snapshot`: asks the running daemon for its recent past. */
#include "app/command.h"
#include "app/range_options.h"
#include "app/stored_option.h"
#include "daemon/control.h"
#include "settings/help.h"
#include "settings/syntax.h"

struct request {
	struct range_request range; /* first, for the child parser */
	const char *last, *socket_path;
};

static void request_deinit(struct request *request)
{
	range_request_deinit(&request->range);
}

/* clang-format off */
static const char help[] =
	"Save what the running daemon has just recorded, up to this moment." HELP_EXAMPLES
	HELP_EXAMPLE("The last minute", "sudo plumbline snapshot -o now.json.gz")
	HELP_EXAMPLE("The last five minutes of one service",
		     "sudo plumbline snapshot --last 5m --where service=api -o api.html");
/* clang-format on */

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "last", STORED_IN(struct request, last), "DURATION", 0,
		  "How far back to go (default: 1m)" },
		{ "control-socket", STORED_IN(struct request, socket_path), "PATH", 0,
		  "The daemon's socket, if it is not the file's or the default one" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &range_argp }, { 0 } };
	static const struct argp argp = { options, store_option, "-o OUT", help, children };
	CLEANUP(request_deinit) struct request request = { .last = "1m" };
	CLEANUP(joiner_deinit) struct joiner joiner = { &request.range.tasks };
	int64_t last_ns = 0;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(error_wrap(parse_duration(request.last, &last_ns), "--last"));
	if (!last_ns)
		return error_usage("--last must be more than 0");
	TRY(range_request_prepare(&request.range));
	const char *path = request.socket_path ?: request.range.settings.continuous.control_socket;

	TRY(check_socket_path(path));
	TRY(control_take_snapshot(path, last_ns, &joiner));
	CLEANUP(profile_destroyp) struct profile *profile = joiner_finish(&joiner);

	if (!profile)
		return error_new("nothing was recorded in that time");
	TRY(profile_choose_measure(profile, joiner.tasks->measure));
	if (!profile->threads.count && !profile_filter_keeps_all(joiner.tasks))
		return error_new("no thread of that time passes the filters");
	int64_t length_ns = profile->end_ns - profile->begin_ns;

	TRY(range_request_write(&request.range, profile));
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
