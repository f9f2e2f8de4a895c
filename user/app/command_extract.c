/* `plumbline extract`: merges the stored windows of a range of time. */
#include "app/command.h"
#include "app/range_options.h"
#include "app/store_options.h"
#include "base/text.h"
#include "report/overall.h"
#include "settings/help.h"

struct request {
	struct range_request range;
	struct store_request store;
};

static void request_deinit(struct request *request)
{
	range_request_deinit(&request->range);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument __attribute__((unused)),
			    struct argp_state *state)
{
	struct request *request = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &request->store;
	state->child_inputs[1] = &request->range;
	return 0;
}

enum format_detail {
	HOLDS_TIMES,
	HOLDS_TASKS,
	HOLDS_STACKS,
};

static enum format_detail output_detail(const char *path)
{
	if (text_ends_with(path, ".folded") || text_ends_with(path, ".html"))
		return HOLDS_STACKS;
	if (text_ends_with(path, ".pb.gz") || text_ends_with(path, ".otlp") ||
	    text_ends_with(path, ".otlp.gz"))
		return HOLDS_TASKS;
	return HOLDS_TIMES;
}

/* Keeps no more than the outputs can hold. */
static struct error *ask(const struct range_request *request, const struct store_query *query,
			 struct profile **profile)
{
	enum format_detail detail = HOLDS_STACKS;

	vec_for_each(path, &request->outputs.paths)
		if (output_detail(*path) < detail)
			detail = output_detail(*path);
	if (detail == HOLDS_TIMES || request->tasks.marker)
		return store_timeline(query, profile);
	return store_totals(query,
			    (struct totals_options){
				    .keeps_sample_attributes = detail == HOLDS_TASKS,
				    .keeps_brief_tasks = detail == HOLDS_TASKS &&
							 !request->outputs.merges_by_name,
			    },
			    profile);
}

static void tell_what_is_missing(const struct store_query *query, struct span range,
				 const struct profile *profile)
{
	double asked_s = (double)(range.end_ns - range.start_ns) / NS_PER_SECOND;
	double missing_s = asked_s - recorded_ms(profile) * NS_PER_MS / NS_PER_SECOND;

	if ((query->from_unix_ns || query->to_unix_ns != INT64_MAX) && missing_s >= 1)
		warning("the store has nothing for %.0f s of the %.0f s that were asked for",
			missing_s, asked_s);
}

/* clang-format off */
static const char help[] =
	"Save a range of time from the daemon's store as one profile." HELP_EXAMPLES
	HELP_EXAMPLE("The last quarter of an hour",
		     "sudo plumbline extract -c server.yaml --last 15m -o recent.json.gz")
	HELP_EXAMPLE("Five minutes of last night",
		     "sudo plumbline extract -c server.yaml --from 03:10 --to 03:15 -o n.jslb.gz")
	"\v" STORE_TIME_HELP;
/* clang-format on */

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_child children[] = { { &store_argp }, { &range_argp }, { 0 } };
	static const struct argp argp = { NULL, parse_option, "--store DIR -o OUT", help,
					  children };
	CLEANUP(request_deinit) struct request request = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	struct store_query query = { .filter = &request.range.tasks, .ends_with_windows = true };
	struct span range;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(range_request_prepare(&request.range));
	TRY(store_request_prepare(&request.store, &request.range.settings, &query));
	TRY(store_resolve_range(&query, &range));
	TRY(ask(&request.range, &query, &profile));
	tell_what_is_missing(&query, range, profile);
	return range_request_write(&request.range, profile);
}

const struct command command_extract = {
	.name = "extract",
	.summary = "Save a range of time from the daemon's store",
	.run = run,
	.handles_only_profiles = true,
};
