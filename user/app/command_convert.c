/* `plumbline convert`: reads a profile, cuts and labels it, and writes it in other formats. */
#include "app/command.h"
#include "app/filter_options.h"
#include "app/output_options.h"
#include "app/stored_option.h"
#include "app/symbol_options.h"
#include "settings/help.h"
#include "settings/settings.h"

struct request {
	const char *input, *labels_path;
	struct output_request outputs;
	struct profile_filter filter;
	struct symbol_request symbols;
};

static void request_deinit(struct request *request)
{
	output_request_deinit(&request->outputs);
	symbol_request_deinit(&request->symbols);
	profile_filter_deinit(&request->filter);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		state->child_inputs[1] = &request->outputs;
		state->child_inputs[2] = &request->symbols;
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
		return store_option(key, argument, state);
	}
	return 0;
}

/* clang-format off */
static const char help[] =
	"Write a profile, or part of it, in another format." HELP_EXAMPLES
	HELP_EXAMPLE("A page with a flame graph, which you can send to somebody",
		     "plumbline convert profile.json.gz -o profile.html")
	HELP_EXAMPLE("One program, for go tool pprof",
		     "plumbline convert profile.json.gz -p postgres -o postgres.pb.gz")
	HELP_EXAMPLE("The third second alone",
		     "plumbline convert profile.json.gz --from 2s --to 3s -o spike.json.gz")
	"\vIN is a .json, .jslb, pprof, OTLP or folded file, gzipped or not. The extension of OUT "
	"picks its format: .json[.gz], .jslb[.gz], .pb.gz (pprof), .otlp[.gz] (OpenTelemetry), "
	".folded or .html (the built-in page).";
/* clang-format on */

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "labels", STORED_IN(struct request, labels_path), "FILE", 0,
		  "Apply the labels of this session file" },
		{ 0 },
	};
	static const struct argp_child children[] = { { &filter_argp, 0, "Filters:" },
						      { &output_argp },
						      { &symbol_argp, 0, SYMBOL_HEADING },
						      { 0 } };
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.args_doc = "IN -o OUT",
		.doc = help,
		.children = children,
	};
	CLEANUP(request_deinit) struct request request = { 0 };
	CLEANUP(labels_free) struct label_vec labels = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	TRY(output_request_check(&request.outputs));
	if (request.labels_path)
		TRY(settings_load_labels(request.labels_path, &labels));
	TRY(read_and_name(request.input, &request.symbols, &profile));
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
