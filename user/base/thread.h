/* Holding a mutex for a scope, and starting a thread. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/signals.h"

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)

#define WHILE_LOCKED_IF(condition, mutex)                \
	CLEANUP(pthread_mutex_unlockp)                   \
	__attribute__((unused)) pthread_mutex_t *held_ = \
		(condition) ? (pthread_mutex_lock(mutex), (mutex)) : NULL
#define WHILE_LOCKED(mutex) WHILE_LOCKED_IF(true, mutex)

/* The thread takes no signals but its own faults. `*thread` stays 0 if this fails. */
static inline struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
					 void *context)
{
	WITH_SIGNALS_HELD;
	pthread_t started;
	int failure = pthread_create(&started, NULL, run, context);

	if (failure)
		return error_advise(error_errno(failure, "cannot start the thread %s", name),
				    "too little memory or too few tasks may be left");
	pthread_setname_np(started, name);
	*thread = started;
	return NULL;
}

static inline void thread_join(pthread_t thread)
{
	if (thread)
		pthread_join(thread, NULL);
}
