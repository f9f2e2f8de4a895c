#include "app/store_options.h"

#include <sys/param.h>

#include "app/stored_option.h"
#include "base/date.h"

static const struct argp_option options[] = {
	{ "store", STORED_IN(struct store_request, directory), "DIR", 0,
	  "Read the daemon's store, if -c does not name it" },
	{ "from", STORED_IN(struct store_request, from), "TIME", 0,
	  "Start here (default: at the beginning)" },
	{ "to", STORED_IN(struct store_request, to), "TIME", 0, "End here (default: at the end)" },
	{ "last", STORED_IN(struct store_request, last), "DURATION", 0,
	  "Take this much of the store, up to --to or now: 15m, 7d" },
	{ 0 },
};

const struct argp store_argp = { options, store_option };

static struct error *parse_times(const struct store_request *request, struct store_query *query)
{
	struct date_context context = { clock_ns(CLOCK_REALTIME) };
	int64_t last_ns = 0;

	query->from_unix_ns = 0;
	query->to_unix_ns = INT64_MAX;
	if (request->from && request->last)
		return error_usage("--from and --last both give the start; choose one");
	if (request->from)
		TRY(error_wrap(parse_date(request->from, context, &query->from_unix_ns), "--from"));
	context.after_unix_ns = query->from_unix_ns;
	if (request->to)
		TRY(error_wrap(parse_date(request->to, context, &query->to_unix_ns), "--to"));
	if (request->last) {
		TRY(error_wrap(parse_duration(request->last, &last_ns), "--last"));
		if (!last_ns)
			return error_usage("--last must be more than 0");
		query->to_unix_ns = request->to ? query->to_unix_ns : context.now_unix_ns;
		query->from_unix_ns = MAX(query->to_unix_ns - last_ns, 0);
	}
	if (query->to_unix_ns <= query->from_unix_ns)
		return error_usage("--to must be later than --from");
	return NULL;
}

struct error *store_request_prepare(const struct store_request *request,
				    const struct settings *settings, struct store_query *query)
{
	TRY(parse_times(request, query));
	query->directory = request->directory ?: settings->continuous.store.directory;
	if (!query->directory)
		return error_usage("name the store with --store, or with -c a file that has one");
	return NULL;
}

struct error *store_parse_range(const char *text, struct store_query *query)
{
	const char *dots = strstr(text, "..");

	if (!dots)
		return error_usage("'%s' is not a range such as 09:00..10:00 or '2h ago..1h ago'",
				   text);
	AUTO_FREE char *from = xstrndup(text, dots - text);
	struct store_request ends = { .from = *from ? from : NULL,
				      .to = dots[2] ? dots + 2 : NULL };

	return error_wrap(parse_times(&ends, query), "in the range '%s'", text);
}
