#include "export/queue.h"

#include <sys/param.h>

#include "base/fault.h"
#include "base/thread.h"
#include "base/units.h"

#define LAST_CHANCE_NS (2 * NS_PER_SECOND)
#define NO_DEADLINE INT64_MAX
#define REMINDER_GAP_NS (10 * NS_PER_MINUTE)
#define RECOVERY "pushes are accepted again"

/* A warning that may have cause many times a second, for hours. */
struct reminder {
	int64_t next_ns;
};

struct pusher {
	const struct push_settings *settings;
	struct push_figures *figures;
	struct push_client *client;
	pthread_t thread;

	pthread_mutex_t lock;
	struct backlog *backlog;
	struct fault outage;
	struct reminder of_limit, of_refusal, of_overflow;
	bool was_limited;    /* and that is in the log */
	int64_t deadline_ns; /* set once the pusher is to stop */
};

static bool is_due(struct reminder *reminder)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < reminder->next_ns)
		return false;
	reminder->next_ns = now_ns + REMINDER_GAP_NS;
	return true;
}

static char *describe(const struct parcel_vec *parcels)
{
	const char *service = parcels->items[0].service;

	if (parcels->count == 1)
		return service ? xasprintf("a profile of %s", service) : xstrdup("a profile");
	return xasprintf("%zu profiles%s%s", parcels->count, service ? ", the first of " : "",
			 service ?: "");
}

/* Frees the parcels. `reminder` may be NULL. */
static void drop(struct parcel_vec *parcels, struct push_figures *figures,
		 struct reminder *reminder, const char *reason)
{
	figures->dropped += parcels->count;
	if (parcels->count && (!reminder || is_due(reminder))) {
		AUTO_FREE char *what = describe(parcels);

		warning("dropped %s (%llu so far): %s", what, (unsigned long long)figures->dropped,
			reason);
	}
	parcels_free(parcels);
}

void drop_unsent(struct backlog *backlog, struct push_figures *figures, const char *reason)
{
	struct parcel_vec dropped = { 0 };

	backlog_trim(backlog, 0, &dropped);
	drop(&dropped, figures, NULL, reason);
	figures->queue_bytes = 0;
}

/* With the lock held, after any change to the backlog. */
static void trim(struct pusher *pusher)
{
	struct parcel_vec dropped = { 0 };

	backlog_trim(pusher->backlog, pusher->settings->queue_size_bytes, &dropped);
	pusher->figures->queue_bytes = pusher->backlog->size_bytes;
	pusher->figures->refused_series = pusher->backlog->refusals.count;
	drop(&dropped, pusher->figures, &pusher->of_overflow,
	     "more waits to be pushed than continuous.push.queue_size allows");
}

void pusher_add(struct pusher *pusher, struct profile *window)
{
	struct parcel_vec parcels = { 0 };

	exporter_of(pusher->settings->protocol)->encode(&parcels, window, pusher->settings);
	WHILE_LOCKED(&pusher->lock);

	backlog_add(pusher->backlog, &parcels, clock_ns(CLOCK_MONOTONIC));
	trim(pusher);
	push_client_wake(pusher->client);
}

static void log_limit(struct pusher *pusher, const struct push_answer *answer)
{
	if (answer->batch.parcels.count > 1 || !is_due(&pusher->of_limit))
		return;
	AUTO_FREE char *what = describe(&answer->batch.parcels);

	warning("%s has to wait: %s", what, answer->error->message);
	pusher->was_limited = true;
}

static void settle(struct pusher *pusher, struct push_answer *answer)
{
	WHILE_LOCKED(&pusher->lock);
	struct parcel_vec *parcels = &answer->batch.parcels;
	CLEANUP(error_destroyp) struct error *error = answer->error;

	pusher->figures->failures += answer->outcome != PUSH_TAKEN;
	if (answer->outcome == PUSH_LIMITED)
		log_limit(pusher, answer);
	backlog_settle(pusher->backlog, &answer->batch, answer->outcome, answer->asked_pause_ns,
		       clock_ns(CLOCK_MONOTONIC));
	if (answer->outcome == PUSH_OUTAGE) {
		fault_note(&pusher->outage, TAKE(error), RECOVERY);
		if (pusher->deadline_ns != NO_DEADLINE)
			pusher->deadline_ns = 0;
	} else if (error) {
		drop(parcels, pusher->figures, &pusher->of_refusal, error->message);
	} else {
		pusher->figures->accepted += parcels->count;
		fault_note(&pusher->outage, NULL, RECOVERY);
	}
	if (pusher->was_limited && !pusher->backlog->refusals.count) {
		warning("every series is accepted again");
		pusher->was_limited = false;
	}
	parcels_free(parcels);
}

/* False if none may go now. `*retry_ns` is then when to ask again, or 0 if it is time to stop. */
static bool take_next(struct pusher *pusher, struct batch *batch, int64_t *retry_ns)
{
	WHILE_LOCKED(&pusher->lock);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	*retry_ns = 0;
	if (now_ns > pusher->deadline_ns)
		return false;
	bool is_taken = backlog_take(pusher->backlog, now_ns, batch, retry_ns);
	bool is_done = !pusher->backlog->under_way &&
		       (*retry_ns > pusher->deadline_ns || !pusher->backlog->parcels.count);

	*retry_ns = is_done && pusher->deadline_ns != NO_DEADLINE
			    ? 0
			    : MIN(*retry_ns, pusher->deadline_ns);
	trim(pusher);
	return is_taken;
}

static void *run(void *context)
{
	struct pusher *pusher = context;
	struct push_answer answer;
	struct batch batch;

	for (int64_t retry_ns;;) {
		if (push_client_next_answer(pusher->client, &answer))
			settle(pusher, &answer);
		else if (take_next(pusher, &batch, &retry_ns))
			push_client_send(pusher->client, batch);
		else if (retry_ns)
			push_client_wait(pusher->client, retry_ns);
		else
			break;
	}
	WHILE_LOCKED(&pusher->lock);

	while (push_client_abandon(pusher->client, &batch))
		backlog_settle(pusher->backlog, &batch, PUSH_OUTAGE, 0, clock_ns(CLOCK_MONOTONIC));
	return NULL;
}

struct error *pusher_create(const struct push_settings *settings, struct backlog *backlog,
			    struct push_figures *figures, struct pusher **out)
{
	CLEANUP(pusher_destroyp) struct pusher *pusher = xcalloc(1, sizeof(*pusher));

	*pusher = (struct pusher){
		.settings = settings,
		.figures = figures,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.backlog = backlog,
		.deadline_ns = NO_DEADLINE,
	};
	TRY(push_client_create(settings, &pusher->client));
	if (backlog->protocol != settings->protocol)
		drop_unsent(backlog, figures, "continuous.push.protocol has changed");
	backlog->protocol = settings->protocol;
	backlog_start_over(backlog);
	TRY(thread_start(&pusher->thread, "pusher", run, pusher));
	*out = TAKE(pusher);
	return NULL;
}

static void ask_to_stop(struct pusher *pusher)
{
	WHILE_LOCKED(&pusher->lock);

	pusher->deadline_ns = clock_ns(CLOCK_MONOTONIC) + LAST_CHANCE_NS;
	backlog_resume(pusher->backlog);
	push_client_wake(pusher->client);
}

void pusher_destroy(struct pusher *pusher)
{
	if (pusher->thread)
		ask_to_stop(pusher);
	thread_join(pusher->thread);
	push_client_destroyp(&pusher->client);
	free(pusher);
}
