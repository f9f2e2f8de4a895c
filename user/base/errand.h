/*
 * Asking something of a file system that may never answer. A thread that waits for FUSE cannot be
 * killed, and would keep its process from exiting. So a child process does the asking, with our
 * memory and this thread's rights but none of our other descriptors, and is left behind if it
 * stalls.
 */
#pragma once

#include "base/error.h"

struct errand {
	/* In the child, so only system calls. Returns 0, or -1 with errno set. */
	int (*run)(struct errand *errand);
	int fds[2];	  /* the ones that the child keeps, or negative */
	uint64_t place;	  /* once an errand has stalled, the next to this place fails at once */
	const char *name; /* of what is asked for, in the warning; NULL for none */
};

/* As `run` returns, or -1 with ETIMEDOUT. */
int errand_run(struct errand *errand);
