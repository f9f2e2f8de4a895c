#include "app/command.h"
#include "app/filter_options.h"
#include "app/report_source.h"
#include "app/stored_option.h"
#include "base/units.h"
#include "base/user.h"
#include "format/format.h"
#include "profile/attributes.h"
#include "profile/merge.h"
#include "report/choice.h"
#include "report/diff_page.h"
#include "report/survey_report.h"
#include "report/trend_report.h"
#include "settings/help.h"

#define FLAME_EXTENSION ".html"

enum {
	DEFAULT_ROW_LIMIT = 10,
	EXIT_SLOWER = 3,
};

enum {
	OPTION_LIMIT = 'n',
	OPTION_OUTPUT = 'o',
	OPTION_CONFIG = 'c',
	OPTION_WIDTH = 0x100,
	OPTION_SHOW,
	OPTION_THRESHOLD,
	OPTION_STEP,
};

struct arguments {
	struct report_source source;
	const char *flame_path;
	const char *function, *annotated, *group_key;
	uint32_t sections;
	bool inverts_tree, merges_by_name;
	int64_t step_ns;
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
	{ "output", OPTION_OUTPUT, "FILE.html", 0,
	  "Also save the built-in page, with its flame graph" },
	{ "config", OPTION_CONFIG, "FILE", 0,
	  "Read the store that the daemon's session file names" },
	{ NULL, 0, NULL, 0, "One profile:" },
	{ "show", OPTION_SHOW, "LIST", 0, "Only these sections: " REPORT_SECTION_NAMES },
	{ "group-by", STORED_IN(struct arguments, group_key), "KEY", 0,
	  "Add up by an attribute: service, pod, trace_id..." },
	{ "function", STORED_IN(struct arguments, function), "NAME", 0,
	  "One function's callers, callees and lines; or its trend" },
	{ "step", OPTION_STEP, "DURATION", 0, "The length of a step of `--show trend`" },
	{ "annotate", STORED_IN(struct arguments, annotated), "NAME", 0,
	  "One function's source and instructions, with their times" },
	{ "invert", STORED_IN(struct arguments, inverts_tree), NULL, 0,
	  "Start the tree from the leaves" },
	{ "merge-by-name", STORED_IN(struct arguments, merges_by_name), NULL, 0,
	  "Make one row of processes, and of threads, that share a name" },
	{ NULL, 0, NULL, 0, "Two profiles:" },
	{ "diff", STORED_IN(struct arguments, is_diff), NULL, 0,
	  "Tell what got slower or faster from OLD to NEW" },
	{ "split", STORED_IN(struct arguments, source.split), "TIME", 0,
	  "Compare a store before and after this moment (an hour each, or --from and --to)" },
	{ "threshold", OPTION_THRESHOLD, "PERCENT", 0, "The smallest change that matters (5)" },
	{ "absolute", STORED_IN(struct arguments, is_absolute), NULL, 0,
	  "Compare times as they are: for the same work on a quiet machine" },
	{ "fail-if-slower", STORED_IN(struct arguments, fails_if_slower), NULL, 0,
	  "Exit with 3 if the verdict is that NEW is slower" },
	{ 0 },
};

static void arguments_deinit(struct arguments *arguments)
{
	report_source_deinit(&arguments->source);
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
	case OPTION_STEP:
		TRY(error_wrap(parse_duration(value, &arguments->step_ns), "--step"));
		return arguments->step_ns < NS_PER_MS ? error_usage("--step must be at least 1ms")
						      : NULL;
	default:
		return report_parse_sections(value, &arguments->sections);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->source.store;
		state->child_inputs[1] = &arguments->source.filter;
		state->child_inputs[2] = &arguments->source.symbols;
		return 0;
	case OPTION_LIMIT:
	case OPTION_WIDTH:
	case OPTION_THRESHOLD:
	case OPTION_STEP:
	case OPTION_SHOW:
		arguments->error = arguments->error ?: take_value(arguments, key, value);
		return 0;
	case OPTION_OUTPUT:
		arguments->flame_path = value;
		return 0;
	case OPTION_CONFIG:
		arguments->source.config_path = value;
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->source.name_count < SIDE_COUNT)
			arguments->source.names[arguments->source.name_count] = value;
		arguments->source.name_count++;
		return 0;
	default:
		return store_option(key, value, state);
	}
}

static struct error *check_arguments(const struct arguments *arguments)
{
	const char *extension = arguments->flame_path ? strrchr(arguments->flame_path, '.') : NULL;
	const bool is_trend = report_has_section(arguments->sections, "trend");
	const bool has_function = arguments->function && !is_trend;

	if (report_has_section(arguments->sections, "trend, triggers") &&
	    (__builtin_popcount(arguments->sections) > 1 || arguments->flame_path))
		return error_usage("the sections trend and triggers are each shown alone");
	if (arguments->step_ns && !is_trend)
		return error_usage("--step needs --show trend");
	if (arguments->is_diff + has_function + !!arguments->annotated + !!arguments->sections > 1)
		return error_usage(
			"--diff, --function, --annotate and --show do not go together; choose one");
	if (arguments->group_key && (arguments->is_diff || has_function || arguments->annotated))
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
		return error_usage(
			"-o saves the built-in page, so '%s' must end in " FLAME_EXTENSION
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
		.symbol_directories = &arguments->source.symbols.directories,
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
	return report_source_load(&arguments->source, side, arguments->sections,
				  arguments->group_key, profile);
}

static struct error *report_trend(const struct arguments *arguments)
{
	CLEANUP(trend_deinit) struct trend trend;
	struct report_style style = style_of(arguments);
	struct trend_request request = { arguments->function, function_fit, arguments->group_key,
					 arguments->step_ns };

	if (!request.function && !request.group_key)
		request.group_key = ATTRIBUTE_SERVICE;
	TRY(report_source_trend(&arguments->source, request, &trend));
	return trend_print(&trend, &style);
}

static struct error *report_triggers(const struct arguments *arguments)
{
	const struct report_source *source = &arguments->source;
	const struct store_query *query = source->queries;
	CLEANUP(store_survey_deinit) struct store_survey survey = { 0 };
	struct report_style style = style_of(arguments);

	if (!report_source_is_store(source))
		return error_usage("--show triggers needs --store or -c");
	TRY(store_survey(query->directory, source->settings.continuous.triggers.directory,
			 &survey));
	return survey_print(&survey, (struct span){ query->from_unix_ns, query->to_unix_ns },
			    &style);
}

static struct error *report_on_one(const struct arguments *arguments)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	struct report_style style = style_of(arguments);

	TRY(load(arguments, 0, &profile));
	style.lacks_markers =
		report_source_is_store(&arguments->source) && profile_is_untimed(profile);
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

	TRY(diff_init(&diff, (const struct profile *[]){ old, new }, arguments->source.names,
		      diff_options));
	if (arguments->flame_path)
		TRY(diff_save_page(&diff, arguments->flame_path));
	if (arguments->fails_if_slower && diff.overall.verdict == OUTCOME_SLOWER)
		*status = EXIT_SLOWER;
	return diff_print(&diff, &style);
}

/* clang-format off */
static const char help[] =
	"Tell where a profile's time went, or what changed between two profiles." HELP_EXAMPLES
	HELP_EXAMPLE("The hottest functions, the longest waits, and more",
		     "plumbline report profile.json.gz")
	HELP_EXAMPLE("One function's source, with the time of each line",
		     "plumbline report profile.json.gz --annotate parse")
	HELP_EXAMPLE("Fail a build if the new version is slower",
		     "plumbline report --diff old.json.gz new.json.gz --fail-if-slower")
	HELP_EXAMPLE("Which service cost most in the last day",
		     "sudo plumbline report -c server.yaml --last 24h --group-by service")
	"\vIn a file, a TIME counts from its start: 500ms, 1.5s, 2m. " STORE_TIME_HELP
	" There, OLD and NEW are ranges, such as 09:00..10:00.";
/* clang-format on */

static struct error *run_report(int argc, char **argv, int *status)
{
	static const struct argp_child children[] = { { &store_argp, 0, "Store and time:", 4 },
						      { &task_filter_argp, 0, "Filters:", 5 },
						      { &symbol_argp, 0, SYMBOL_HEADING, 6 },
						      { 0 } };
	static const struct argp parser = {
		options, parse_option, "FILE\n--store DIR\n--diff OLD NEW", help, children,
	};
	CLEANUP(arguments_deinit)
	struct arguments arguments = { .row_limit = -1, .width = -1, .threshold_percent = -1 };

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);
	TRY(arguments.error);
	TRY(report_source_prepare(&arguments.source, arguments.is_diff));
	TRY(check_arguments(&arguments));
	memory_start_with_huge_pages();
	if (report_has_section(arguments.sections, "trend"))
		return report_trend(&arguments);
	if (report_has_section(arguments.sections, "triggers"))
		return report_triggers(&arguments);
	return arguments.is_diff ? report_on_two(&arguments, status) : report_on_one(&arguments);
}

const struct command command_report = {
	.name = "report",
	.summary = "Tell where the time went, or what changed between two profiles",
	.run = run_report,
	.handles_only_profiles = true,
};
