#include <argp.h>
#include <errno.h>
#include <string.h>

#include "app/command.h"
#include "record/privileges.h"
#include "settings/help.h"

static const struct command *const commands[] = {
	&command_record,
	&command_convert,
	&command_report,
	&command_open,
	&command_daemon,
	&command_snapshot,
	&command_extract,
	&command_compact,
	&command_check,
	&command_answer,
	NULL,
};

/* clang-format off */
static const char examples[] = HELP_EXAMPLES
	HELP_EXAMPLE("Record a command into profile.json.gz", "sudo plumbline record -- make -j8")
	HELP_EXAMPLE("See where its time went", "plumbline report profile.json.gz")
	HELP_EXAMPLE("Explore it in a browser", "plumbline open profile.json.gz");
/* clang-format on */

static void print_help(FILE *out)
{
	fputs("Usage: plumbline COMMAND [OPTION...]\n"
	      "Profile every thread on a Linux machine, with every stack to its root.",
	      out);
	fputs(examples, out);
	fputs("\n\nCommands:\n", out);
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->summary)
			fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fputs("\n`plumbline COMMAND --help` shows a command's examples and options.\n"
	      "`plumbline --version` prints the version.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp((*command)->name, name) != 0)
		command++;
	return *command;
}

static int run(const struct command *command, int argc, char **argv)
{
	AUTO_FREE char *name = xasprintf("plumbline %s", command->name);
	int status = 0;

	argv[0] = name;
	argp_err_exit_status = STATUS_USAGE;
	if (command->handles_only_profiles)
		privileges_limit_to_files();
	struct error *error = command->run(argc, argv, &status);

	if (!error && (fflush(stdout) || ferror(stdout)))
		error = error_errno(errno, "cannot write to standard output");
	return error ? error_report(error) : status;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	const char *word = argv[1];

	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
		print_help(stdout);
		return 0;
	}
	if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
		puts("plumbline " PLUMBLINE_VERSION);
		return 0;
	}
	const struct command *command = find_command(word);

	if (!command)
		return error_report(
			error_usage("unknown command '%s'; `plumbline --help` lists them", word));
	return run(command, argc - 1, argv + 1);
}
