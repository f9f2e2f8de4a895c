#include "app/command.h"
#include "daemon/daemon.h"

static struct error *run(int argc, char **argv, int *status __attribute__((unused)))
{
	return daemon_run(argc, argv);
}

const struct command command_daemon = { "daemon", "Profile continuously", run };
