/* `plumbline convert`: reads a profile, cuts and labels it, and writes it in other formats. */
#include "app/command.h"
#include "app/filter_options.h"
#include "app/output_options.h"
#include "format/read.h"
#include "settings/settings.h"

enum {
	KEY_LABELS = 0x100,
};

struct request {
	const char *input, *labels_path;
	struct output_request outputs;
	struct profile_filter filter;
};

static void request_deinit(struct request *request)
{
	output_request_deinit(&request->outputs);
	profile_filter_deinit(&request->filter);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		state->child_inputs[1] = &request->outputs;
		break;
	case KEY_LABELS:
		request->labels_path = argument;
		break;
	case ARGP_KEY_ARG:
		if (request->input)
			argp_error(state, "there is one input; put -o before each output");
		request->input = argument;
		break;
	case ARGP_KEY_END:
		if (!request->input)
			argp_error(state, "name the profile to convert");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct error *parse_request(int argc, char **argv, struct request *request)
{
	static const struct argp_option options[] = {
		{ "labels", KEY_LABELS, "FILE", 0, "Apply the labels of this session file" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &filter_argp, 0, "Filters:" },
						      { &output_argp },
						      { 0 } };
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
	TRY(output_request_check(&request.outputs));
	if (request.labels_path)
		TRY(settings_load_labels(request.labels_path, &labels));
	TRY(profile_read(request.input, &profile));
	TRY(filter_or_fail(profile, &request.filter, request.input));
	labels_apply(profile, &labels);
	return output_request_write(&request.outputs, profile);
}

const struct command command_convert = {
	.name = "convert",
	.summary = "Write a profile, or part of it, in another format",
	.run = run,
	.handles_only_profiles = true,
};
