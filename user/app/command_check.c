/* `plumbline check`: whether this machine can record, or what a session file comes to. */
#include "app/command.h"
#include "app/stored_option.h"
#include "kernel/preflight.h"
#include "sampler/samplers.h"
#include "settings/help.h"
#include "settings/session.h"

struct request {
	const char *file;
	bool allow_unsafe_kernel;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == 'c' && request->file)
		argp_error(state, "only one session file can be given");
	else if (key == 'c')
		request->file = argument;
	else if (key == ARGP_KEY_ARG)
		argp_error(state, "put -c before the session file");
	else
		return store_option(key, argument, state);
	return 0;
}

static struct error *check_machine(bool allow_unsafe_kernel)
{
	CLEANUP(samplers_destroyp)
	struct sampler *samplers =
		samplers_create(&(struct sampler_options){ .rate_hz = 1, .off_cpu = true });

	return preflight_check(stdout, samplers, allow_unsafe_kernel);
}

/* clang-format off */
static const char help[] =
	"Say whether this machine can record, and if not, why not." HELP_EXAMPLES
	HELP_EXAMPLE("Check the kernel and your privileges", "sudo plumbline check")
	HELP_EXAMPLE("Check a session file, and see its settings with their defaults",
		     "plumbline check -c session.yaml");
/* clang-format on */

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	static const struct argp_option options[] = {
		{ "config", 'c', "FILE", 0,
		  "Check this session file instead, and print its effective settings" },
		{ "allow-unsafe-kernel", STORED_IN(struct request, allow_unsafe_kernel), NULL, 0,
		  "Accept a kernel that sampling is known to lock up" },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.doc = help,
	};
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	struct request request = { 0 };

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (!request.file)
		return check_machine(request.allow_unsafe_kernel);
	TRY(settings_from_file(&settings, request.file));
	return session_write(&settings, stdout);
}

const struct command command_check = {
	.name = "check",
	.summary = "Say whether this machine can record, or validate a session file",
	.run = run,
};
