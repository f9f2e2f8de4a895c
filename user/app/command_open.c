#include <signal.h>
#include <sys/wait.h>

#include "app/command.h"
#include "app/stored_option.h"
#include "base/units.h"
#include "base/user.h"
#include "serve/browser.h"
#include "serve/page.h"
#include "serve/viewer.h"
#include "settings/help.h"
#include "settings/settings.h"

enum {
	OPTION_CONFIG = 'c',
	OPTION_SYMBOL_DIR = 0x100,
};

struct arguments {
	struct viewer_options served;
	const char *port, *config_path;
	bool no_browser, wants_page, is_diff;
	struct settings settings;
	struct string_vec symbol_directories;
};

static const struct argp_option options[] = {
	{ "page", STORED_IN(struct arguments, wants_page), NULL, 0,
	  "Open the built-in page, which needs no internet, in place of the Firefox Profiler" },
	{ "diff", STORED_IN(struct arguments, is_diff), NULL, 0,
	  "Compare two profiles in the built-in page" },
	{ "store", STORED_IN(struct arguments, served.store_directory), "DIR", 0,
	  "Explore the daemon's store in the built-in page" },
	{ "config", OPTION_CONFIG, "FILE", 0,
	  "Explore the store that the daemon's session file names" },
	{ "port", STORED_IN(struct arguments, port), "PORT", 0,
	  "Listen on this port of 127.0.0.1, not on any free one" },
	{ "no-browser", STORED_IN(struct arguments, no_browser), NULL, 0, "Only print the link" },
	{ "viewer", STORED_IN(struct arguments, served.site), "URL", 0,
	  "Use this copy of the viewer, not " FIREFOX_PROFILER },
	{ "symbol-dir", OPTION_SYMBOL_DIR, "DIR", 0, "Look for debug files here too; may repeat" },
	{ 0 },
};

static void arguments_deinit(struct arguments *arguments)
{
	string_vec_free(&arguments->symbol_directories);
	settings_deinit(&arguments->settings);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_SYMBOL_DIR:
		vec_push(&arguments->symbol_directories, xstrdup(value));
		return 0;
	case OPTION_CONFIG:
		arguments->config_path = value;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num < ARRAY_SIZE(arguments->served.paths))
			arguments->served.paths[arguments->served.path_count++] = value;
		return 0;
	case ARGP_KEY_END:
		if (arguments->served.store_directory || arguments->config_path
			    ? state->arg_num || arguments->is_diff
			    : state->arg_num != 1U + arguments->is_diff)
			argp_error(state, "give one profile to open, two with --diff, or a store "
					  "with --store");
		return 0;
	default:
		return store_option(key, value, state);
	}
}

/* The link alone goes to standard output, for scripts. Returns the launcher's pid, or 0. */
static pid_t announce(const struct viewer_server *server, const struct arguments *arguments)
{
	const bool has_viewer = arguments->served.path_count == 1 && !arguments->wants_page;
	AUTO_FREE char *page_link = viewer_server_page_link(server);
	AUTO_FREE char *link = has_viewer ? viewer_server_link(server) : xstrdup(page_link);
	AUTO_FREE char *forward = browser_port_forward(viewer_server_port(server));
	pid_t launcher = 0;

	if (forward)
		fprintf(stderr,
			"If your browser is on another machine, first run this there:\n%s\n",
			forward);
	if (has_viewer)
		fprintf(stderr, "The built-in page, which needs no internet, is at:\n%s\n",
			page_link);
	fprintf(stderr, "Serving the %s until Ctrl-C. Open it %sat:\n",
		arguments->served.store_directory ? "store"
		: arguments->is_diff		  ? "comparison"
						  : "profile",
		has_viewer ? "in the Firefox Profiler " : "");
	puts(link);
	fflush(stdout);
	/* Root's rights, which a store needs, are not for a browser. */
	if (!arguments->no_browser && browser_is_at_hand() && invoking_user().uid == geteuid())
		error_warn(error_advise(browser_launch(link, &launcher), "open the link yourself"));
	return launcher;
}

static struct error *serve(const struct arguments *arguments)
{
	CLEANUP(viewer_server_destroyp) struct viewer_server *server = NULL;
	sigset_t signals;
	int status;

	TRY(viewer_server_create(&arguments->served, &server));
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pid_t launcher = announce(server, arguments);

	for (int number; (number = sigwaitinfo(&signals, NULL)) != SIGINT && number != SIGTERM;)
		if (launcher && waitpid(launcher, &status, WNOHANG) == launcher && status)
			warning("the browser did not start; open the link yourself");
	return NULL;
}

static struct error *find_store(struct arguments *arguments)
{
	const struct continuous_settings *continuous = &arguments->settings.continuous;
	struct viewer_options *served = &arguments->served;

	TRY(settings_from_file(&arguments->settings, arguments->config_path));
	served->store_directory = served->store_directory ?: continuous->store.directory;
	served->trigger_directory = continuous->triggers.directory;
	return served->store_directory
		       ? NULL
		       : error_usage("name the store with --store, or with -c a file that has one");
}

/* clang-format off */
static const char help[] =
	"Serve a profile to the Firefox Profiler and to the built-in page, or a store to that "
	"page. Both run in your browser, and nothing is uploaded." HELP_EXAMPLES
	HELP_EXAMPLE("Each thread's timeline, in the Firefox Profiler",
		     "plumbline open profile.json.gz")
	HELP_EXAMPLE("A chart, a flame graph and a table, with no internet",
		     "plumbline open --page profile.json.gz")
	HELP_EXAMPLE("The same for everything that the daemon has stored",
		     "sudo plumbline open --store /var/lib/plumbline");
/* clang-format on */

static struct error *run_open(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp parser = { options, parse_option,
					    "FILE\n--diff OLD NEW\n--store DIR", help };
	CLEANUP(arguments_deinit)
	struct arguments arguments = { .port = "0", .served.site = FIREFOX_PROFILER };
	int64_t port;

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);
	TRY(error_wrap(parse_count(arguments.port, &port), "--port"));
	if (port < 0 || port > UINT16_MAX)
		return error_usage("--port: %s is not from 0 to %u", arguments.port, UINT16_MAX);
	arguments.served.port = port;
	arguments.served.symbol_directories = &arguments.symbol_directories;
	if (arguments.config_path)
		TRY(find_store(&arguments));
	/* What a profile names is read, and the browser is run, with only the user's rights. */
	if (!arguments.served.store_directory)
		TRY(become_invoking_user());
	return serve(&arguments);
}

const struct command command_open = {
	.name = "open",
	.summary = "Explore a profile or a store in a browser",
	.run = run_open,
	.handles_only_profiles = true,
};
