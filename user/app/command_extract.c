/* `plumbline extract`: merges the stored windows of a range of time. */
#include "app/command.h"
#include "app/range_options.h"
#include "base/date.h"
#include "store/extract.h"

enum {
	KEY_STORE = 0x100,
	KEY_FROM,
	KEY_TO,
};

struct request {
	struct joiner_request *common;
	const char *store, *from, *to;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request->common;
	else if (key == KEY_STORE)
		request->store = argument;
	else if (key == KEY_FROM)
		request->from = argument;
	else if (key == KEY_TO)
		request->to = argument;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct error *parse_range(const struct request *request, int64_t *from_ns, int64_t *to_ns)
{
	struct date_context context = { clock_ns(CLOCK_REALTIME) };

	if (request->from)
		TRY(error_wrap(parse_date(request->from, context, from_ns), "--from"));
	context.after_unix_ns = *from_ns;
	if (request->to)
		TRY(error_wrap(parse_date(request->to, context, to_ns), "--to"));
	return *to_ns > *from_ns ? NULL : error_usage("--to must be later than --from");
}

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "store", KEY_STORE, "DIR", 0, "The daemon's store, if -c does not give it" },
		{ "from", KEY_FROM, "TIME", 0, "Start here (default: the oldest window)" },
		{ "to", KEY_TO, "TIME", 0, "End here (default: the newest window)" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &joiner_argp }, { 0 } };
	static const struct argp argp = {
		options, parse_option, "--store DIR -o OUT",
		"Merge the daemon's stored windows.\vA TIME is 2026-01-31T03:12:00Z, in local "
		"time '2026-01-31 03:12' or 03:12, or counted back from now, as -15m.",
		children
	};
	CLEANUP(joiner_request_deinit) struct joiner_request common = { 0 };
	struct request request = { &common };
	int64_t from_unix_ns = 0, to_unix_ns = INT64_MAX, length_ns;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(parse_range(&request, &from_unix_ns, &to_unix_ns));
	TRY(joiner_request_prepare(&common));
	const char *store = request.store ?: common.settings.continuous.store.directory;

	if (!store)
		return error_usage("name the store with --store, or with -c a file that has one");
	TRY(extract_range(store, from_unix_ns, to_unix_ns, &common.joiner));
	return joiner_request_write(&common, &length_ns);
}

const struct command command_extract = {
	.name = "extract",
	.summary = "Merge the daemon's stored windows",
	.run = run,
	.handles_only_profiles = true,
};
