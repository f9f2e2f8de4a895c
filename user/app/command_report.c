#include "app/command.h"
#include "app/filter_options.h"
#include "app/stored_option.h"
#include "app/symbol_options.h"
#include "base/units.h"
#include "base/user.h"
#include "format/format.h"
#include "profile/merge.h"
#include "report/diff.h"
#include "report/report.h"

#define FLAME_EXTENSION ".html"

enum {
	DEFAULT_ROW_LIMIT = 10,
	DEFAULT_THRESHOLD_PERCENT = 5,
	EXIT_SLOWER = 3,
};

enum {
	OPTION_LIMIT = 'n',
	OPTION_OUTPUT = 'o',
	OPTION_WIDTH = 0x100,
	OPTION_SHOW,
	OPTION_THRESHOLD,
};

struct arguments {
	const char *paths[SIDE_COUNT];
	size_t path_count;
	const char *flame_path;
	const char *function, *annotated, *group_key;
	uint32_t sections;
	bool inverts_tree, merges_by_name;
	struct profile_filter filter;
	struct symbol_request symbols;
	/* Each is negative until it is given. */
	int64_t row_limit, width, threshold_percent;
	bool as_json, is_diff, is_absolute, fails_if_slower;
	struct error *error; /* the first bad value */
};

static const struct argp_option options[] = {
	{ "json", STORED_IN(struct arguments, as_json), NULL, 0, "Print JSON, for scripts" },
	{ "limit", OPTION_LIMIT, "ROWS", 0,
	  "Rows in each table; 0 for all (10; with --json, all)" },
	{ "width", OPTION_WIDTH, "COLUMNS", 0, "Fit this width; 0 for any (the terminal's)" },
	{ "output", OPTION_OUTPUT, "FILE.html", 0, "Also save a flame graph" },
	{ NULL, 0, NULL, 0, "One profile:" },
	{ "show", OPTION_SHOW, "LIST", 0, "Only these sections: " REPORT_SECTION_NAMES },
	{ "group-by", STORED_IN(struct arguments, group_key), "KEY", 0,
	  "Add up by an attribute: service, pod, trace_id..." },
	{ "function", STORED_IN(struct arguments, function), "NAME", 0,
	  "One function's callers, callees and lines" },
	{ "annotate", STORED_IN(struct arguments, annotated), "NAME", 0,
	  "One function's source and instructions, with their times" },
	{ "invert", STORED_IN(struct arguments, inverts_tree), NULL, 0,
	  "Start the tree from the leaves" },
	{ "merge-by-name", STORED_IN(struct arguments, merges_by_name), NULL, 0,
	  "Make one row of processes, and of threads, that share a name" },
	{ NULL, 0, NULL, 0, "Two profiles:" },
	{ "diff", STORED_IN(struct arguments, is_diff), NULL, 0,
	  "Tell what got slower or faster from OLD to NEW" },
	{ "threshold", OPTION_THRESHOLD, "PERCENT", 0, "The smallest change that matters (5)" },
	{ "absolute", STORED_IN(struct arguments, is_absolute), NULL, 0,
	  "Compare times as they are: for the same work on a quiet machine" },
	{ "fail-if-slower", STORED_IN(struct arguments, fails_if_slower), NULL, 0,
	  "Exit with 3 if the verdict is that NEW is slower" },
	{ 0 },
};

static void arguments_deinit(struct arguments *arguments)
{
	symbol_request_deinit(&arguments->symbols);
	profile_filter_deinit(&arguments->filter);
}

static struct error *take_value(struct arguments *arguments, int key, const char *value)
{
	switch (key) {
	case OPTION_LIMIT:
		return error_wrap(parse_count(value, &arguments->row_limit), "--limit");
	case OPTION_WIDTH:
		return error_wrap(parse_count(value, &arguments->width), "--width");
	case OPTION_THRESHOLD:
		return error_wrap(parse_percentage(value, &arguments->threshold_percent),
				  "--threshold");
	default:
		return report_parse_sections(value, &arguments->sections);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->filter;
		state->child_inputs[1] = &arguments->symbols;
		return 0;
	case OPTION_LIMIT:
	case OPTION_WIDTH:
	case OPTION_THRESHOLD:
	case OPTION_SHOW:
		arguments->error = arguments->error ?: take_value(arguments, key, value);
		return 0;
	case OPTION_OUTPUT:
		arguments->flame_path = value;
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->path_count < SIDE_COUNT)
			arguments->paths[arguments->path_count] = value;
		arguments->path_count++;
		return 0;
	default:
		return store_option(key, value, state);
	}
}

static struct error *check_arguments(const struct arguments *arguments)
{
	const char *extension = arguments->flame_path ? strrchr(arguments->flame_path, '.') : NULL;

	if (arguments->path_count != (arguments->is_diff ? SIDE_COUNT : 1))
		return error_usage("give one profile, or two with --diff: `plumbline report FILE`, "
				   "`plumbline report --diff OLD NEW`");
	if (arguments->is_diff + !!arguments->function + !!arguments->annotated +
		    !!arguments->sections >
	    1)
		return error_usage(
			"--diff, --function, --annotate and --show do not go together; choose one");
	if (arguments->group_key &&
	    (arguments->is_diff || arguments->function || arguments->annotated))
		return error_usage("--group-by does not go with --diff, --function or --annotate; "
				   "choose a group with --where KEY=VALUE");
	if (!arguments->is_diff && (arguments->is_absolute || arguments->threshold_percent >= 0))
		return error_usage("--absolute and --threshold need --diff");
	if (arguments->inverts_tree &&
	    (arguments->is_diff || arguments->function || arguments->annotated))
		return error_usage("--invert turns the tree, as in `--show tree --invert`");
	if (!arguments->is_diff && arguments->fails_if_slower)
		return error_usage("--fail-if-slower needs --diff");
	if (!arguments->flame_path)
		return NULL;
	if (!extension || strcasecmp(extension, FLAME_EXTENSION) != 0)
		return error_usage("-o saves a flame graph, so '%s' must end in " FLAME_EXTENSION
				   "; the report itself goes to standard output",
				   arguments->flame_path);
	return output_check(arguments->flame_path);
}

static struct report_style style_of(const struct arguments *arguments)
{
	struct report_style style = {
		.terminal = terminal_at(stdout),
		.as_json = arguments->as_json,
		.row_limit = arguments->as_json ? 0 : DEFAULT_ROW_LIMIT,
		.inverts_tree = arguments->inverts_tree,
		.group_key = arguments->group_key,
		.is_merged = arguments->merges_by_name,
	};

	if (arguments->row_limit >= 0)
		style.row_limit = arguments->row_limit;
	if (arguments->width >= 0)
		style.terminal.width = arguments->width;
	return style;
}

static struct error *load(const struct arguments *arguments, int side, struct profile **profile)
{
	TRY(read_and_name(arguments->paths[side], &arguments->symbols, profile));
	return filter_or_fail(*profile, &arguments->filter, arguments->paths[side]);
}

static struct error *report_on_one(const struct arguments *arguments)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	struct report_style style = style_of(arguments);

	TRY(load(arguments, 0, &profile));
	if (arguments->merges_by_name)
		profile_merge_by_name(profile);
	if (arguments->flame_path)
		TRY(output_write(profile, arguments->flame_path));
	if (arguments->function)
		return report_print_function(profile, arguments->function, FUNCTION_CALLS, &style);
	if (arguments->annotated) {
		/* What a profile names is read with only the user's rights. */
		TRY(become_invoking_user());
		return report_print_function(profile, arguments->annotated, FUNCTION_CODE, &style);
	}
	return report_print(profile, arguments->sections, &style);
}

static struct error *report_on_two(const struct arguments *arguments, int *status)
{
	CLEANUP(profile_destroyp) struct profile *old = NULL, *new = NULL;
	struct report_style style = style_of(arguments);
	int64_t percent = arguments->threshold_percent;
	struct diff_options diff_options = {
		.threshold = (percent < 0 ? DEFAULT_THRESHOLD_PERCENT : percent) / 100.0,
		.is_absolute = arguments->is_absolute,
	};

	TRY(load(arguments, OLD, &old));
	TRY(load(arguments, NEW, &new));
	CLEANUP(diff_deinit) struct diff diff;

	TRY(diff_init(&diff, (const struct profile *[]){ old, new }, arguments->paths,
		      diff_options));
	if (arguments->flame_path)
		TRY(diff_save_flame_graph(&diff, arguments->flame_path));
	if (arguments->fails_if_slower && diff.overall.verdict == OUTCOME_SLOWER)
		*status = EXIT_SLOWER;
	return diff_print(&diff, &style);
}

static struct error *run_report(int argc, char **argv, int *status)
{
	static const struct argp_child children[] = { { &filter_argp, 0, "Filters:" },
						      { &symbol_argp, 0, SYMBOL_HEADING },
						      { 0 } };
	static const struct argp parser = {
		options,
		parse_option,
		"FILE\n--diff OLD NEW",
		"Tell where a profile's time went, or what changed between two profiles.",
		children,
	};
	CLEANUP(arguments_deinit)
	struct arguments arguments = { .row_limit = -1, .width = -1, .threshold_percent = -1 };

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);
	TRY(arguments.error);
	TRY(check_arguments(&arguments));
	memory_start_with_huge_pages();
	return arguments.is_diff ? report_on_two(&arguments, status) : report_on_one(&arguments);
}

const struct command command_report = {
	.name = "report",
	.summary = "Tell where the time went, or what changed between two profiles",
	.run = run_report,
	.handles_only_profiles = true,
};
