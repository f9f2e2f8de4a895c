#include "app/filter_options.h"

#include "base/units.h"
#include "profile/part.h"
#include "profile/scripts.h"

enum {
	/* Above the keys of the commands' own options. */
	KEY_THREAD = 0x4000,
	KEY_MEASURE,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_WHERE,
	KEY_NO_OFF_CPU,
	KEY_NO_INLINES,
	KEY_SCRIPTS_ONLY,
	KEY_MARKER,
	KEY_FROM,
	KEY_TO,
};

/* A list of ids is split at its commas; a name may hold one. */
static void add_tasks(struct string_vec *patterns, const char *argument)
{
	AUTO_FREE char *copy = xstrdup(argument);
	char *rest = copy;

	if (argument[strspn(argument, "0123456789., ")] || !strpbrk(argument, "0123456789")) {
		vec_push(patterns, TAKE(copy));
		return;
	}
	for (const char *id; (id = strtok_r(rest, ", ", &rest));)
		vec_push(patterns, xstrdup(id));
}

static error_t parse_task_option(int key, char *argument, struct argp_state *state)
{
	struct profile_filter *filter = state->input;

	switch (key) {
	case 'p':
		add_tasks(&filter->processes, argument);
		break;
	case KEY_MEASURE:
		filter->measure = argument;
		break;
	case KEY_THREAD:
		add_tasks(&filter->threads, argument);
		break;
	case KEY_CGROUP:
		conditions_add(&filter->conditions, ATTRIBUTE_CGROUP, argument);
		break;
	case KEY_CONTAINER:
		conditions_add(&filter->conditions, ATTRIBUTE_CONTAINER, argument);
		break;
	case KEY_WHERE: {
		CLEANUP(error_destroyp)
		struct error *error = conditions_parse(&filter->conditions, argument);

		if (error)
			argp_error(state, "--where: %s", error->message);
		break;
	}
	case KEY_MARKER:
		if (filter->marker)
			argp_error(state, "give --marker once; a glob can match several names");
		filter->marker = argument;
		break;
	case KEY_NO_INLINES:
		filter->folds_inlines = true;
		return 0;
	case KEY_SCRIPTS_ONLY:
		filter->keeps_scripts = true;
		return 0;
	case KEY_NO_OFF_CPU:
		filter->drops_waits = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	if (!*argument)
		argp_error(state, "a filter's value is empty");
	return 0;
}

static const struct argp_option task_options[] = {
	{ "process", 'p', "PID|GLOB", 0, "Keep the processes with these ids or this name" },
	{ "pid", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "name", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "thread", KEY_THREAD, "TID|GLOB", 0, "Keep the threads with these ids or this name" },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "Keep the processes in this cgroup or below" },
	{ "container", KEY_CONTAINER, "ID", 0, "Keep the processes of this container" },
	{ "where", KEY_WHERE, "KEY=GLOB", 0,
	  "Keep the samples with such an attribute: service, pod, trace_id..." },
	{ "measure", KEY_MEASURE, "NAME", 0,
	  "Count cpu, waiting, wall, allocated, retained, or a recorded event" },
	{ "no-off-cpu", KEY_NO_OFF_CPU, NULL, 0, "Keep only the samples on a CPU" },
	{ "marker", KEY_MARKER, "NAME[#N]", 0,
	  "Keep what threads did during these markers, or during the Nth longest" },
	{ "no-inlines", KEY_NO_INLINES, NULL, 0,
	  "Count inlined code as the function that holds it" },
	{ "scripts-only", KEY_SCRIPTS_ONLY, NULL, 0,
	  "Hide native frames above and between those of scripts" },
	{ 0 },
};

const struct argp task_filter_argp = { .options = task_options, .parser = parse_task_option };

struct error *filter_set_times(struct profile_filter *filter, const char *from, const char *to)
{
	if (from)
		TRY(error_wrap(parse_duration(from, &filter->from_ns), "--from"));
	if (to)
		TRY(error_wrap(parse_duration(to, &filter->to_ns), "--to"));
	filter->has_to |= !!to;
	if (filter->has_to && filter->to_ns <= filter->from_ns)
		return error_usage("--to must be later than --from");
	return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_time_option(int key, char *argument, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = state->input;
		return 0;
	}
	if (key != KEY_FROM && key != KEY_TO)
		return ARGP_ERR_UNKNOWN;
	CLEANUP(error_destroyp)
	struct error *error = filter_set_times(state->input, key == KEY_FROM ? argument : NULL,
					       key == KEY_TO ? argument : NULL);

	if (error)
		argp_error(state, "%s", error->message);
	return 0;
}

static const struct argp_option time_options[] = {
	{ "from", KEY_FROM, "TIME", 0, "Start this long into the profile: 500ms, 1.5s, 2m" },
	{ "to", KEY_TO, "TIME", 0, "End this long into the profile" },
	{ 0 },
};

static const struct argp_child children[] = { { &task_filter_argp }, { 0 } };

const struct argp filter_argp = {
	.options = time_options,
	.parser = parse_time_option,
	.children = children,
};

struct error *filter_or_fail(struct profile *profile, const struct profile_filter *filter,
			     const char *name)
{
	int64_t length_ns = profile->end_ns - profile->begin_ns;

	if ((filter->from_ns > 0 || filter->has_to) &&
	    profile_fact_text(profile, "Recording", FACT_SAMPLE_TIMES))
		return error_new("%s does not say when its samples were taken, so --from and --to "
				 "cannot cut it",
				 name);
	if (filter->from_ns > 0 && filter->from_ns >= length_ns)
		return error_new("--from is past the end of %s, which lasts %.3f s", name,
				 (double)length_ns / NS_PER_SECOND);
	TRY(error_wrap(profile_choose_measure(profile, filter->measure), "%s", name));
	if (filter->keeps_scripts && !profile_has_scripts(profile))
		warning("--scripts-only hides nothing, as no frame in %s is marked as a script's; "
			"folded, pprof and OTLP files have no such marks",
			name);
	profile_filter(profile, filter);
	profile_note_part(profile, filter);
	if (!profile->threads.count && !profile_filter_keeps_all(filter))
		return error_new("no thread in %s passes the filters; "
				 "`plumbline report` without them lists %s",
				 name,
				 filter->conditions.count
					 ? "an attribute's values with --group-by KEY"
					 : "its processes and threads");
	return profile_keep_marked(profile, filter->marker);
}
