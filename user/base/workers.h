/*
 * Threads for work that may be slow, or may never end. One thread owns the pool and its jobs, and
 * never waits for them. A worker that is stuck costs only its own job, as another takes its place.
 */
#pragma once

#include "base/error.h"

/* The first member of a block from malloc(), which is freed with the last reference. */
struct job {
	/* On a worker, with that worker's tool. It must touch only what the job holds. */
	void (*run)(struct job *job, void *tool);
	/* On the owner's thread; each may be NULL. A job may be finished without having run. */
	void (*finish)(struct job *job, void *context);
	void (*deinit)(struct job *job, void *context);
	uint32_t references;
	bool is_finished;
	int64_t started_ns; /* atomic; 0 until a worker takes it */
	struct job *next;
};

struct workers_options {
	const char *name;
	size_t count;	     /* threads, which are started as they are needed */
	int64_t patience_ns; /* if every job has taken this long, one more is started */
	int wake_fd;	     /* an eventfd, written when the queue runs empty; see workers_poll() */
	void *(*make_tool)(void *context); /* on the owner's thread; may be NULL */
	void *context;
};

struct workers *workers_create(const struct workers_options *options);
/*
 * Ends the threads, and finishes all other jobs unrun. It may be called again, and then the pool
 * may be freed, unless the result is false: a worker is stuck, and all that its job holds must
 * stay.
 */
bool workers_stop(struct workers *workers);

/* Takes a reference. The job starts at the next poll. */
void workers_submit(struct workers *workers, struct job *job);
/* Finishes the jobs that have run, and returns how many. */
size_t workers_collect(struct workers *workers);
/* Starts the jobs that were submitted. `wakes` says whether the owner wants to hear of their end.
 */
void workers_poll(struct workers *workers, bool wakes);
/* Whether nothing is left to wait for: each job is finished, or has stalled. */
bool workers_are_idle(struct workers *workers);

void job_unref(struct job *job, void *context);

static inline bool job_has_started(const struct job *job)
{
	return __atomic_load_n(&job->started_ns, __ATOMIC_RELAXED);
}

/* Whether it has run for so long that nobody should wait for it. */
bool job_has_stalled(const struct job *job);
