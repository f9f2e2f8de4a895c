#include "app/excerpt_options.h"

#include "app/filter_options.h"
#include "output/output.h"

enum {
	KEY_MERGE_BY_NAME = 0x200,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct excerpt_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->tasks;
		break;
	case 'c':
		request->config_path = argument;
		break;
	case 'o':
		vec_push(&request->outputs, argument);
		break;
	case KEY_MERGE_BY_NAME:
		request->merges_by_name = true;
		break;
	case ARGP_KEY_END:
		if (!request->outputs.count)
			argp_error(state, "name the output with -o");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option options[] = {
	{ "config", 'c', "FILE", 0, "The daemon's session file" },
	{ "output", 'o', "FILE", 0, "Write here, in the format of the extension; may repeat" },
	{ "merge-by-name", KEY_MERGE_BY_NAME, NULL, 0,
	  "Make one track of processes, and of threads, that share a name" },
	{ 0 },
};

static const struct argp_child children[] = { { &task_filter_argp, 0, "Filters:" }, { 0 } };

const struct argp excerpt_argp = { options, parse_option, .children = children };

struct error *excerpt_request_prepare(struct excerpt_request *request)
{
	request->excerpt.tasks = &request->tasks;
	if (request->config_path)
		TRY(settings_from_file(&request->settings, request->config_path));
	else
		settings_init(&request->settings, SETTINGS_FOR_DAEMON);
	vec_for_each(output, &request->outputs)
		TRY(output_check(*output));
	return NULL;
}

struct error *excerpt_request_write(struct excerpt_request *request, int64_t *length_ns)
{
	CLEANUP(profile_destroyp) struct profile *profile = excerpt_finish(&request->excerpt);

	if (!profile)
		return error_new("nothing was recorded in that time");
	if (!profile->threads.count && !profile_filter_keeps_all(&request->tasks))
		return error_new("no thread of that time passes the filters");
	if (request->merges_by_name || request->settings.tracks.merge_by_name)
		profile_merge_by_name(profile);
	vec_for_each(output, &request->outputs)
		TRY(output_write(profile, *output));
	*length_ns = profile->end_ns - profile->begin_ns;
	return NULL;
}

void excerpt_request_deinit(struct excerpt_request *request)
{
	vec_free(&request->outputs);
	profile_filter_deinit(&request->tasks);
	settings_deinit(&request->settings);
	excerpt_deinit(&request->excerpt);
}
