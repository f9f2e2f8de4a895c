#include "base/workers.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"

#define STALL_NS (10 * NS_PER_SECOND)

enum {
	THREAD_LIMIT = 64
};

struct job_list {
	struct job *first, *last;
};

struct worker {
	struct workers *pool;
	pthread_t thread;
	void *tool;
	struct job *job; /* the one that it is running */
};

struct workers {
	struct workers_options options;
	struct job_list submitted;
	size_t unfinished_count;
	bool has_warned;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job_list queued, done;
	bool wakes, is_stopping;
	size_t count;
	struct worker threads[THREAD_LIMIT];
};

static void append(struct job_list *list, struct job_list more)
{
	if (!more.first)
		return;
	*(list->first ? &list->last->next : &list->first) = more.first;
	list->last = more.last;
}

static struct job_list take_all(struct job_list *list)
{
	return (struct job_list){ TAKE(list->first), list->last };
}

static bool has_run_for(const struct job *job, int64_t length_ns)
{
	int64_t started_ns = job ? __atomic_load_n(&job->started_ns, __ATOMIC_RELAXED) : 0;

	return started_ns && clock_ns(CLOCK_MONOTONIC) - started_ns >= length_ns;
}

bool job_has_stalled(const struct job *job)
{
	return !job->is_finished && has_run_for(job, STALL_NS);
}

void job_unref(struct job *job, void *context)
{
	if (!job || --job->references)
		return;
	if (job->deinit)
		job->deinit(job, context);
	free(job);
}

/* Hands in the worker's last job, and waits for its next. */
static bool take_next(struct worker *worker)
{
	struct workers *pool = worker->pool;
	WHILE_LOCKED(&pool->lock);

	if (worker->job && pool->wakes && !pool->queued.first)
		eventfd_write(pool->options.wake_fd, 1);
	append(&pool->done, (struct job_list){ worker->job, worker->job });
	worker->job = NULL;
	while (!pool->queued.first && !pool->is_stopping)
		pthread_cond_wait(&pool->changed, &pool->lock);
	if (pool->is_stopping)
		return false;
	worker->job = pool->queued.first;
	pool->queued.first = TAKE(worker->job->next);
	__atomic_store_n(&worker->job->started_ns, clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
	return true;
}

static void *work(void *context)
{
	struct worker *worker = context;

	while (take_next(worker))
		worker->job->run(worker->job, worker->tool);
	return NULL;
}

struct workers *workers_create(const struct workers_options *options)
{
	struct workers *workers = xcalloc(1, sizeof(*workers));

	workers->options = *options;
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->changed, NULL);
	return workers;
}

static size_t count_running_for(const struct workers *workers, int64_t length_ns)
{
	size_t count = 0;

	for (size_t i = 0; i < workers->count; i++)
		count += has_run_for(workers->threads[i].job, length_ns);
	return count;
}

static bool add_worker(struct workers *workers)
{
	const struct workers_options *options = &workers->options;
	struct worker *worker = &workers->threads[workers->count];

	if (workers->count == THREAD_LIMIT)
		return false;
	worker->pool = workers;
	if (options->make_tool && !worker->tool)
		worker->tool = options->make_tool(options->context);
	struct error *error = thread_start(&worker->thread, options->name, work, worker);

	workers->count += !error;
	if (!workers->has_warned && error) {
		workers->has_warned = true;
		error_warn(error_advise(error, "stacks may be incomplete"));
	} else {
		error_destroy(error);
	}
	return worker->thread;
}

void workers_submit(struct workers *workers, struct job *job)
{
	job->references++;
	workers->unfinished_count++;
	append(&workers->submitted, (struct job_list){ job, job });
}

void workers_poll(struct workers *workers, bool wakes)
{
	const struct workers_options *options = &workers->options;

	if (!workers->unfinished_count || workers->is_stopping)
		return;
	WHILE_LOCKED(&workers->lock);

	workers->wakes = wakes;
	append(&workers->queued, take_all(&workers->submitted));
	if (workers->queued.first) {
		size_t wanted = options->count + count_running_for(workers, options->patience_ns);

		while (workers->count < wanted && workers->count < workers->unfinished_count &&
		       add_worker(workers)) {
		}
		/* With nobody to run them, they would pile up for ever. */
		if (count_running_for(workers, STALL_NS) == workers->count)
			append(&workers->done, take_all(&workers->queued));
		pthread_cond_broadcast(&workers->changed);
	}
	if (wakes && workers->done.first)
		eventfd_write(options->wake_fd, 1);
}

static struct job *take_done(struct workers *workers)
{
	WHILE_LOCKED(&workers->lock);

	return take_all(&workers->done).first;
}

size_t workers_collect(struct workers *workers)
{
	size_t count = 0;

	if (!workers->unfinished_count)
		return 0;
	for (struct job *next = take_done(workers), *job; (job = next); count++) {
		next = TAKE(job->next);
		workers->unfinished_count--;
		job->is_finished = true;
		if (job->finish)
			job->finish(job, workers->options.context);
		job_unref(job, workers->options.context);
	}
	return count;
}

bool workers_are_idle(struct workers *workers)
{
	WHILE_LOCKED(&workers->lock);

	return count_running_for(workers, STALL_NS) == workers->unfinished_count;
}

static void ask_to_stop(struct workers *workers)
{
	WHILE_LOCKED(&workers->lock);

	workers->is_stopping = true;
	workers->wakes = false;
	append(&workers->done, take_all(&workers->queued));
	append(&workers->done, take_all(&workers->submitted));
	pthread_cond_broadcast(&workers->changed);
}

static bool is_stuck(struct worker *worker)
{
	WHILE_LOCKED(&worker->pool->lock);

	return has_run_for(worker->job, STALL_NS);
}

bool workers_stop(struct workers *workers)
{
	bool have_ended = true;

	ask_to_stop(workers);
	for (struct worker *worker = workers->threads; worker < workers->threads + workers->count;
	     worker++) {
		bool has_ended = !worker->thread;

		while (!has_ended && !is_stuck(worker)) {
			struct timespec deadline = { time(NULL) + 1 };

			has_ended = pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0;
		}
		worker->thread = has_ended ? 0 : worker->thread;
		have_ended &= has_ended;
	}
	/* Finishing one job may submit another. */
	while (workers_collect(workers))
		ask_to_stop(workers);
	return have_ended;
}
