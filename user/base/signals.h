/* The signals that a long-running command must expect, and keeping them from helper threads. */
#pragma once

#include <signal.h>

#include "base/memory.h"

/*
 * Those that would end the process, and that come from outside it. A fault, such as SIGBUS, belongs
 * to the instruction that caused it: blocked, it would pass by its handler and kill. SIGABRT counts
 * as one, since a watchdog sends it to end a process that no longer answers.
 */
static inline sigset_t signals_that_end(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT };
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP,
					SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&set, faults[i]);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&set, harmless[i]);
	return set;
}

/* A closed pipe on stderr, or a limit on file sizes, must be an error and not the end. */
static inline void signals_ignore_failed_writes(sigset_t *still_ending)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigdelset(still_ending, SIGPIPE);
	sigdelset(still_ending, SIGXFSZ);
}

static inline sigset_t signals_hold(void)
{
	sigset_t held = signals_that_end(), earlier;

	sigaddset(&held, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &held, &earlier);
	return earlier;
}

static inline void signals_release(const sigset_t *earlier)
{
	pthread_sigmask(SIG_SETMASK, earlier, NULL);
}

/* A thread that is started in this scope inherits the mask, and leaves signals to the first. */
#define WITH_SIGNALS_HELD \
	CLEANUP(signals_release) __attribute__((unused)) sigset_t earlier_mask_ = signals_hold()
