/* The subcommands. Each is defined in its own command_NAME.c and listed in main.c. */
#pragma once

#include "base/error.h"

struct command {
	const char *name;
	const char *summary; /* one line, for --help; NULL if only Plumbline itself runs it */
	/* argv[0] is "plumbline NAME", for argp. `status` starts as 0, and counts on success. */
	struct error *(*run)(int argc, char **argv, int *status);
	bool handles_only_profiles; /* and so runs without capabilities */
};

extern const struct command command_record;
extern const struct command command_convert;
extern const struct command command_report;
extern const struct command command_open;
extern const struct command command_daemon;
extern const struct command command_snapshot;
extern const struct command command_extract;
extern const struct command command_compact;
extern const struct command command_check;
extern const struct command command_answer;
