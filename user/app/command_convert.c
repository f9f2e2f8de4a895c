/* `plumbline convert`: reads a profile, cuts and labels it, and writes it in other formats. */
#include "app/command.h"
#include "app/filter_options.h"
#include "output/output.h"
#include "output/read.h"
#include "profile/merge.h"
#include "settings/settings.h"

enum {
	KEY_LABELS = 0x100,
	KEY_MERGE_BY_NAME,
};

struct request {
	const char *input, *labels_path;
	VEC(const char *) outputs;
	struct profile_filter filter;
	bool merges_by_name;
};

static void request_deinit(struct request *request)
{
	vec_free(&request->outputs);
	profile_filter_deinit(&request->filter);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		break;
	case 'o':
		vec_push(&request->outputs, argument);
		break;
	case KEY_LABELS:
		request->labels_path = argument;
		break;
	case KEY_MERGE_BY_NAME:
		request->merges_by_name = true;
		break;
	case ARGP_KEY_ARG:
		if (request->input)
			argp_error(state, "there is one input; put -o before each output");
		request->input = argument;
		break;
	case ARGP_KEY_END:
		if (!request->input)
			argp_error(state, "name the profile to convert");
		if (!request->outputs.count)
			argp_error(state, "name the output with -o");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct error *parse_request(int argc, char **argv, struct request *request)
{
	static const struct argp_option options[] = {
		{ "output", 'o', "FILE", 0, "Write this file; may repeat" },
		{ "labels", KEY_LABELS, "FILE", 0, "Apply the labels of this session file" },
		{ "merge-by-name", KEY_MERGE_BY_NAME, NULL, 0,
		  "Make one track of processes, and of threads, that share a name" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &filter_argp, 0, "Filters:" }, { 0 } };
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "IN -o OUT",
		.doc = "Write a profile, or part of it, in another format."
		       "\vIN is a .json or .jslb file, gzipped or not. The extension of OUT picks "
		       "its "
		       "format: .json[.gz], .jslb[.gz], .pb.gz (pprof), .folded or .html (flame "
		       "graph).",
		.children = children,
	};
	error_t failure = argp_parse(&argp, argc, argv, 0, NULL, request);

	return failure ? error_errno(failure, "cannot read the command line") : NULL;
}

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	CLEANUP(request_deinit) struct request request = { 0 };
	CLEANUP(labels_free) struct label_vec labels = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	TRY(parse_request(argc, argv, &request));
	vec_for_each(output, &request.outputs)
		TRY(output_check(*output));
	if (request.labels_path)
		TRY(settings_load_labels(request.labels_path, &labels));
	TRY(profile_read(request.input, &profile));
	TRY(filter_or_fail(profile, &request.filter, request.input));
	labels_apply(profile, &labels);
	if (request.merges_by_name)
		profile_merge_by_name(profile);
	vec_for_each(output, &request.outputs)
		TRY(output_write(profile, *output));
	return NULL;
}

const struct command command_convert = {
	.name = "convert",
	.summary = "Write a profile, or part of it, in another format",
	.run = run,
	.handles_only_profiles = true,
};
