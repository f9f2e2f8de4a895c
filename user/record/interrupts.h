/*
 * The signals that reach `record`. None ends it unsaved. Each is passed on to the command, unless
 * the terminal sent it there as well. Those that ask us to stop do so the first time, and ask us to
 * hurry the second.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

struct interrupts {
	int wake_fd;	/* readable after a signal, or a change in the command */
	int command_fd; /* a pidfd, which can never reach a later holder of the pid; or -1 */
	sigset_t stopping;
	volatile sig_atomic_t stop, hurry;
	volatile sig_atomic_t latest; /* the number of the latest signal, or 0 */
};

/* Installs the handlers, for the rest of the process's life. `command_pid` may be 0. */
struct error *interrupts_catch(pid_t command_pid, const struct interrupts **out);
/* Makes `wake_fd` unreadable again. */
void interrupts_acknowledge(const struct interrupts *interrupts);
