#include "app/range_options.h"

#include "app/filter_options.h"
#include "profile/part.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct range_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->tasks;
		state->child_inputs[1] = &request->outputs;
		break;
	case 'c':
		request->config_path = argument;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option options[] = {
	{ "config", 'c', "FILE", 0, "The daemon's session file" },
	{ 0 },
};

static const struct argp_child children[] = { { &task_filter_argp, 0, "Filters:" },
					      { &output_argp },
					      { 0 } };

const struct argp range_argp = { options, parse_option, .children = children };

struct error *range_request_prepare(struct range_request *request)
{
	if (request->config_path)
		TRY(settings_from_file(&request->settings, request->config_path));
	else
		settings_init(&request->settings, SETTINGS_FOR_DAEMON);
	request->outputs.merges_by_name |= request->settings.tracks.merge_by_name;
	return output_request_check(&request->outputs);
}

struct error *range_request_write(const struct range_request *request, struct profile *profile)
{
	TRY(profile_keep_marked(profile, request->tasks.marker));
	profile_note_part(profile, &request->tasks);
	return output_request_write(&request->outputs, profile);
}

void range_request_deinit(struct range_request *request)
{
	output_request_deinit(&request->outputs);
	profile_filter_deinit(&request->tasks);
	settings_deinit(&request->settings);
}
