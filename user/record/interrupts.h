/*
 * The signals that end a recording. The first asks to stop and save, the second to hurry. Those
 * that the terminal did not send to the command as well are passed on to it.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

struct interrupts {
	int wake_fd;	/* readable after one of them, or a change in the command */
	int command_fd; /* a pidfd, which can never reach a later holder of the pid; or -1 */
	volatile sig_atomic_t stop, hurry;
};

/* Installs the handlers, for the rest of the process's life. `command_pid` may be 0. */
struct error *interrupts_catch(pid_t command_pid, const struct interrupts **out);
/* Makes `wake_fd` unreadable again. */
void interrupts_acknowledge(const struct interrupts *interrupts);
