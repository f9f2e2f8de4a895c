/* `plumbline extract`: merges the stored windows of a range of time. */
#include "app/command.h"
#include "app/range_options.h"
#include "app/stored_option.h"
#include "base/date.h"
#include "store/extract.h"

struct request {
	struct range_request range; /* first, for the child parser */
	const char *store, *from, *to;
};

static void request_deinit(struct request *request)
{
	range_request_deinit(&request->range);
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
		{ "store", STORED_IN(struct request, store), "DIR", 0,
		  "The daemon's store, if -c does not give it" },
		{ "from", STORED_IN(struct request, from), "TIME", 0,
		  "Start here (default: the oldest window)" },
		{ "to", STORED_IN(struct request, to), "TIME", 0,
		  "End here (default: the newest window)" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &range_argp }, { 0 } };
	static const struct argp argp = {
		options, store_option, "--store DIR -o OUT",
		"Merge the daemon's stored windows.\vA TIME is 2026-01-31T03:12:00Z, in local "
		"time '2026-01-31 03:12' or 03:12, or counted back from now, as -15m.",
		children
	};
	CLEANUP(request_deinit) struct request request = { 0 };
	int64_t from_unix_ns = 0, to_unix_ns = INT64_MAX, length_ns;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(parse_range(&request, &from_unix_ns, &to_unix_ns));
	TRY(range_request_prepare(&request.range));
	const char *store = request.store ?: request.range.settings.continuous.store.directory;

	if (!store)
		return error_usage("name the store with --store, or with -c a file that has one");
	TRY(extract_range(store, from_unix_ns, to_unix_ns, &request.range.joiner));
	return range_request_write(&request.range, &length_ns);
}

const struct command command_extract = {
	.name = "extract",
	.summary = "Merge the daemon's stored windows",
	.run = run,
	.handles_only_profiles = true,
};
