#include <signal.h>
#include <sys/wait.h>

#include "app/command.h"
#include "app/stored_option.h"
#include "base/units.h"
#include "base/user.h"
#include "serve/browser.h"
#include "serve/viewer.h"

#define DEFAULT_SITE "https://profiler.firefox.com"

enum {
	OPTION_SYMBOL_DIR = 0x100,
};

struct arguments {
	const char *path;
	const char *port;
	const char *site;
	bool no_browser;
	struct string_vec symbol_directories;
};

static const struct argp_option options[] = {
	{ "port", STORED_IN(struct arguments, port), "PORT", 0,
	  "Listen on this port of 127.0.0.1, not on any free one" },
	{ "no-browser", STORED_IN(struct arguments, no_browser), NULL, 0, "Only print the link" },
	{ "viewer", STORED_IN(struct arguments, site), "URL", 0,
	  "Use this copy of the viewer, not " DEFAULT_SITE },
	{ "symbol-dir", OPTION_SYMBOL_DIR, "DIR", 0, "Look for debug files here too; may repeat" },
	{ 0 },
};

static void arguments_deinit(struct arguments *arguments)
{
	string_vec_free(&arguments->symbol_directories);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_SYMBOL_DIR:
		vec_push(&arguments->symbol_directories, xstrdup(value));
		return 0;
	case ARGP_KEY_ARG:
		arguments->path = value;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != 1)
			argp_error(state, "give one profile to open");
		return 0;
	default:
		return store_option(key, value, state);
	}
}

/* The link alone goes to standard output, for scripts. Returns the launcher's pid, or 0. */
static pid_t announce(const struct viewer_server *server, const struct arguments *arguments)
{
	AUTO_FREE char *link = viewer_server_link(server, arguments->site);
	AUTO_FREE char *forward = browser_port_forward(viewer_server_port(server));
	pid_t launcher = 0;

	if (forward)
		fprintf(stderr,
			"If your browser is on another machine, first run this there:\n%s\n",
			forward);
	fputs("Serving the profile until Ctrl-C. Open it at:\n", stderr);
	puts(link);
	fflush(stdout);
	if (!arguments->no_browser && browser_is_at_hand())
		error_warn(error_advise(browser_launch(link, &launcher), "open the link yourself"));
	return launcher;
}

static struct error *serve(const struct arguments *arguments, uint16_t port)
{
	const struct viewer_options served = { arguments->path, port,
					       &arguments->symbol_directories };
	CLEANUP(viewer_server_destroyp) struct viewer_server *server = NULL;
	sigset_t signals;
	int status;

	TRY(viewer_server_create(&served, &server));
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

static struct error *run_open(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp parser = {
		options, parse_option, "FILE",
		"Serve a profile to the Firefox Profiler, which runs in your browser. "
		"Nothing is uploaded."
	};
	CLEANUP(arguments_deinit)
	struct arguments arguments = { .port = "0", .site = DEFAULT_SITE };
	int64_t port;

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);
	TRY(error_wrap(parse_count(arguments.port, &port), "--port"));
	if (port < 0 || port > UINT16_MAX)
		return error_usage("--port: %s is not from 0 to %u", arguments.port, UINT16_MAX);
	/* What a profile names is read, and the browser is run, with only the user's rights. */
	TRY(become_invoking_user());
	return serve(&arguments, port);
}

const struct command command_open = {
	.name = "open",
	.summary = "Serve a profile to the Firefox Profiler",
	.run = run_open,
	.handles_only_profiles = true,
};
