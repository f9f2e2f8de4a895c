#include "export/queue.h"

#include <sys/param.h>

#include "base/fault.h"
#include "base/thread.h"
#include "base/units.h"

#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define LONGEST_BACKOFF_NS (5 * NS_PER_MINUTE)
#define LAST_CHANCE_NS (2 * NS_PER_SECOND)
#define NO_DEADLINE INT64_MAX

struct pusher {
	const struct exporter *exporter;
	const struct push_settings *settings;
	struct push_figures *figures;
	struct push_client *client;
	struct fault fault;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct request_vec *queue;
	atomic_llong deadline_ns; /* set once the pusher is to stop */
};

/* With the lock held, after any change to the queue. */
static void trim_queue(struct pusher *pusher)
{
	struct request_vec *queue = pusher->queue;
	size_t size_bytes = 0, dropped = 0;

	vec_for_each(request, queue)
		size_bytes += request->count;
	while (size_bytes > (size_t)pusher->settings->queue_size_bytes) {
		size_bytes -= queue->items[dropped].count;
		vec_free(&queue->items[dropped++]);
	}
	vec_splice(queue, 0, dropped, 0);
	pusher->figures->dropped += dropped;
	pusher->figures->queue_bytes = size_bytes;
}

void pusher_add(struct pusher *pusher, const struct profile *window)
{
	CLEANUP(vec_free) struct request_vec requests = { 0 };

	pusher->exporter->encode(&requests, window, pusher->settings);
	WHILE_LOCKED(&pusher->lock);

	vec_for_each(request, &requests)
		vec_push(pusher->queue, *request);
	trim_queue(pusher);
	pthread_cond_signal(&pusher->changed);
}

static bool take_next(struct pusher *pusher, struct byte_vec *request)
{
	WHILE_LOCKED(&pusher->lock);

	while (!pusher->queue->count && pusher->deadline_ns == NO_DEADLINE)
		pthread_cond_wait(&pusher->changed, &pusher->lock);
	if (!pusher->queue->count || clock_ns(CLOCK_MONOTONIC) > pusher->deadline_ns)
		return false;
	*request = pusher->queue->items[0];
	vec_splice(pusher->queue, 0, 1, 0);
	trim_queue(pusher);
	return true;
}

/* The pause is random, so that a fleet does not come back all at once. False if it is too late. */
static bool retry_later(struct pusher *pusher, struct byte_vec request, int64_t backoff_ns)
{
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + backoff_ns -
			   arc4random_uniform(backoff_ns / NS_PER_MS / 4) * NS_PER_MS;
	struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
	WHILE_LOCKED(&pusher->lock);

	vec_splice(pusher->queue, 0, 0, 1);
	pusher->queue->items[0] = request;
	trim_queue(pusher);
	if (pusher->deadline_ns != NO_DEADLINE)
		return false;
	while (pusher->deadline_ns == NO_DEADLINE &&
	       !pthread_cond_clockwait(&pusher->changed, &pusher->lock, CLOCK_MONOTONIC, &until))
		continue;
	return true;
}

static void *run(void *context)
{
	struct pusher *pusher = context;
	int64_t backoff_ns = FIRST_BACKOFF_NS;

	for (struct byte_vec request; take_next(pusher, &request);) {
		bool is_final;
		bool is_sent = fault_note(&pusher->fault,
					  push_client_send(pusher->client, &request, &is_final),
					  "pushes are accepted again");

		pusher->figures->accepted += is_sent;
		pusher->figures->failures += !is_sent;
		pusher->figures->dropped += is_final;
		if (is_sent || is_final) {
			vec_free(&request);
			backoff_ns = FIRST_BACKOFF_NS;
		} else if (retry_later(pusher, request, backoff_ns)) {
			backoff_ns = MIN(2 * backoff_ns, LONGEST_BACKOFF_NS);
		} else {
			break;
		}
	}
	return NULL;
}

struct error *pusher_create(const struct exporter *exporter, const struct push_settings *settings,
			    struct request_vec *queue, struct push_figures *figures,
			    struct pusher **out)
{
	CLEANUP(pusher_destroyp) struct pusher *pusher = xcalloc(1, sizeof(*pusher));

	*pusher = (struct pusher){
		.exporter = exporter,
		.settings = settings,
		.figures = figures,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.queue = queue,
		.deadline_ns = NO_DEADLINE,
	};
	TRY(push_client_create(exporter, settings, &pusher->deadline_ns, &pusher->client));
	TRY(thread_start(&pusher->thread, "pusher", run, pusher));
	*out = TAKE(pusher);
	return NULL;
}

static void ask_to_stop(struct pusher *pusher)
{
	WHILE_LOCKED(&pusher->lock);

	pusher->deadline_ns = clock_ns(CLOCK_MONOTONIC) + LAST_CHANCE_NS;
	pthread_cond_signal(&pusher->changed);
}

void pusher_destroy(struct pusher *pusher)
{
	ask_to_stop(pusher);
	thread_join(pusher->thread);
	push_client_destroyp(&pusher->client);
	free(pusher);
}
