#include "app/output_options.h"

#include "app/stored_option.h"
#include "format/format.h"
#include "profile/merge.h"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct output_request *request = state->input;

	switch (key) {
	case 'o':
		vec_push(&request->paths, argument);
		break;
	case ARGP_KEY_SUCCESS: /* after the command's own complaints */
		if (!request->paths.count)
			argp_error(state, "name the output with -o");
		break;
	default:
		return store_option(key, argument, state);
	}
	return 0;
}

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Write here, in the format of the extension; may repeat" },
	{ "merge-by-name", STORED_IN(struct output_request, merges_by_name), NULL, 0,
	  "Make one track of processes, and of threads, that share a name" },
	{ 0 },
};

const struct argp output_argp = { options, parse_option };

struct error *output_request_check(const struct output_request *request)
{
	vec_for_each(path, &request->paths)
		TRY(output_check(*path));
	return NULL;
}

struct error *output_request_write(const struct output_request *request, struct profile *profile)
{
	if (request->merges_by_name)
		profile_merge_by_name(profile);
	vec_for_each(path, &request->paths)
		TRY(output_write(profile, *path));
	return NULL;
}

void output_request_deinit(struct output_request *request)
{
	vec_free(&request->paths);
}
