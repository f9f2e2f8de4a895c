/* The command lines of `record` and `daemon`, generated from the catalog. */

#include <argp.h>

#include "base/text.h"
#include "settings/help.h"
#include "settings/session.h"

/* Keys for argp: setting i is FIRST_KEY + 2i, and its negation follows it. */
#define FIRST_KEY 0x1000

struct assignment {
	const struct setting *setting;
	const char *text;
};

/* Flags are only noted while parsing, as they apply after a file that may be named last. */
struct command_line {
	enum settings_use use;
	const char *file;
	VEC(struct assignment) assignments;
	VEC(struct argp_option) options;
	struct string_vec texts; /* what `options` points to */
};

static void command_line_deinit(struct command_line *line)
{
	vec_free(&line->assignments);
	vec_free(&line->options);
	string_vec_free(&line->texts);
}

static const char *keep(struct command_line *line, char *text)
{
	vec_push(&line->texts, text);
	return text;
}

static void add_option(struct command_line *line, struct argp_option option)
{
	vec_push(&line->options, option);
}

/* --help shows the form of a switch that changes its default. */
static void add_switch(struct command_line *line, const struct setting *setting, int key,
		       bool is_on)
{
	add_option(line, (struct argp_option){
				 .name = keep(line, xasprintf("no-%s", setting->flag)),
				 .key = key + 1,
				 .flags = is_on ? 0 : OPTION_HIDDEN,
				 .doc = keep(line, xasprintf("Do not %c%s", *setting->help | 0x20,
							     setting->help + 1)),
			 });
	add_option(line, (struct argp_option){ setting->flag, key, NULL, is_on ? OPTION_HIDDEN : 0,
					       setting->help });
}

static void add_setting(struct command_line *line, const struct setting *setting,
			enum settings_use use)
{
	const char *initial = setting_default(setting, use);
	int key = FIRST_KEY + 2 * (setting - setting_catalog);

	if (setting->type == SETTING_SWITCH) {
		add_switch(line, setting, key, strcmp(initial, "true") == 0);
	} else {
		AUTO_FREE char *note = initial ? xasprintf(" (default: %s)", initial) : NULL;
		bool repeats = setting_is_list(setting) && setting->type != SETTING_LABELS;
		const char *help = keep(line, xasprintf("%s%s%s", setting->help,
							repeats ? "; may repeat" : "", note ?: ""));

		add_option(line,
			   (struct argp_option){ setting->flag, key, setting->argument, 0, help });
	}
	for (const char *letter = setting->letters; letter && *letter; letter++)
		add_option(line, (struct argp_option){ .key = *letter, .flags = OPTION_ALIAS });
}

static void add_options(struct command_line *line, enum settings_use use)
{
	add_option(line, (struct argp_option){ "config", 'c', "FILE", 0,
					       "Read this session file; flags override it" });
	for (const struct setting_group *group = setting_groups; group->title; group++) {
		size_t heading = line->options.count;

		add_option(line, (struct argp_option){
					 .doc = keep(line, xasprintf("%s:", group->title)) });
		for_each_setting(setting)
			if (setting->flag && setting_applies(setting, use) &&
			    setting_group(setting) == group)
				add_setting(line, setting, use);
		if (line->options.count == heading + 1)
			line->options.count--;
	}
	vec_extend(&line->options, 1);
}

static const struct setting *find_by_key(int key)
{
	if (key >= FIRST_KEY && key < FIRST_KEY + 2 * SETTING_COUNT)
		return &setting_catalog[(key - FIRST_KEY) / 2];
	for_each_setting(setting)
		if (key > 0 && key < 128 && setting->letters && strchr(setting->letters, key))
			return setting;
	return NULL;
}

static error_t note_option(int key, char *argument, struct argp_state *state)
{
	struct command_line *line = state->input;
	const struct setting *setting = find_by_key(key);

	if (setting) {
		const char *position = key >= FIRST_KEY && key % 2 ? "false" : "true";

		vec_push(&line->assignments, (struct assignment){ setting, argument ?: position });
	} else if (key == 'c') {
		if (line->file)
			argp_error(state, "only one session file can be given");
		line->file = argument;
	} else if (key == ARGP_KEY_ARGS && line->use == SETTINGS_FOR_RECORD) {
		while (state->next < state->argc)
			vec_push(&line->assignments,
				 (struct assignment){ setting_find("targets.command"),
						      state->argv[state->next++] });
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* A list's first flag replaces the file's or the default list, and further ones add to it. */
static struct error *assign(struct draft *draft, const struct assignment *assignment)
{
	const struct setting *setting = assignment->setting;
	struct origin *origin = draft_origin(draft, setting);

	if (!origin->is_flag)
		setting_clear(draft->settings, setting);
	origin->is_flag = true;
	if (setting->type == SETTING_LABELS)
		return settings_load_labels(assignment->text, &draft->settings->labels);
	return draft_blame(draft, setting,
			   setting_parse(draft->settings, setting, assignment->text));
}

/* clang-format off */
static const char record_help[] =
	"Record CMD and its descendants. With no CMD and no target, record every process." HELP_EXAMPLES
	HELP_EXAMPLE("A command, until it ends", "sudo plumbline record -- make -j8")
	HELP_EXAMPLE("A process that is already running, for 30 seconds",
		     "sudo plumbline record -p 1234 -d 30s")
	HELP_EXAMPLE("The whole machine, until Ctrl-C, as a page with a flame graph",
		     "sudo plumbline record -o machine.html")
	HELP_EXAMPLE("Where a program allocates memory, and what it does not free",
		     "sudo plumbline record --heap -- ./server");

static const char daemon_help[] =
	"Profile continuously. SIGHUP reloads the settings, and SIGUSR1 fires a trigger." HELP_EXAMPLES
	HELP_EXAMPLE("Keep the last week on the disk",
		     "sudo plumbline daemon --store /var/lib/plumbline")
	HELP_EXAMPLE("Send a profile to Pyroscope every minute",
		     "sudo plumbline daemon --push-url http://localhost:4040")
	HELP_EXAMPLE("Take every setting from a file",
		     "sudo plumbline daemon -c /etc/plumbline/server.yaml");
/* clang-format on */

struct error *settings_from_arguments(struct settings *settings, enum settings_use use, int argc,
				      char **argv)
{
	CLEANUP(command_line_deinit) struct command_line line = { .use = use };
	struct draft draft = { .settings = settings };

	settings_init(settings, use);
	add_options(&line, use);
	struct argp argp = { line.options.items, note_option };

	if (use == SETTINGS_FOR_RECORD) {
		argp.args_doc = "[--] [CMD...]";
		argp.doc = record_help;
	} else {
		argp.doc = daemon_help;
	}
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &line);
	if (line.file)
		TRY(session_load(&draft, line.file));
	vec_for_each(assignment, &line.assignments)
		TRY(assign(&draft, assignment));
	TRY(draft_finish(&draft));
	return draft_check_use(&draft);
}
