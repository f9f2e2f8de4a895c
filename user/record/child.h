/*
 * The command that `record` runs. It is forked before anything is loaded, so that it inherits none
 * of it, and held until the recording is ready. It keeps our terminal, and runs as the invoking
 * user.
 */
#pragma once

#include "settings/settings.h"

struct child {
	pid_t pid;	 /* 0 if there is none, or it has been waited for */
	int link_fd;	 /* releases it, and then brings word of a failure to start */
	int exit_status; /* as a shell gives it */
};

#define NO_CHILD ((struct child){ .link_fd = -1 })

struct error *child_fork(struct child *child, const struct target_settings *targets);
/* Returns once the command is running, or with why it cannot. */
struct error *child_release(struct child *child);
/* True if it has exited, or there never was one. */
bool child_poll(struct child *child);
/* A child that was never released ends. One that was is waited for. */
void child_deinit(struct child *child);
