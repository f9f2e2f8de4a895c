#include "daemon/finisher.h"

#include <malloc.h>

#include "daemon/archive.h"
#include "record/finish.h"
#include "store/joiner.h"
#include "store/window.h"

enum {
	QUEUE_LIMIT = 64,
	QUEUE_LIMIT_BYTES = 64 << 20,
};

struct finisher {
	const struct settings *settings;
	struct history *history;
	struct metrics *metrics;
	struct pusher *pusher;
	pthread_t thread;
	struct fault overflow; /* the submitting thread's */

	/* The thread's own. */
	struct symbolizer *symbolizer;
	struct archive archive;
	struct span window;	   /* of the chunks since the last window; zeros if there is none */
	struct joiner open_window; /* empty unless a snapshot or a trigger cut the window */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct sealed_chunk) queue;
	bool is_stopping;
};

static void deliver_window(struct finisher *finisher, struct profile *window, struct bytes encoded)
{
	archive_add_window(&finisher->archive, finisher->window, window, encoded);
	finisher->window = (struct span){ 0 };
	if (finisher->pusher)
		pusher_add(finisher->pusher, window);
	finisher->metrics->windows++;
}

static void deliver_joined_window(struct finisher *finisher)
{
	CLEANUP(profile_destroyp) struct profile *window = joiner_finish(&finisher->open_window);
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	if (!window)
		return;
	archive_encode_window(&finisher->archive, window, &bytes);
	deliver_window(finisher, window, (struct bytes){ bytes.items, bytes.count });
}

static void finish(struct finisher *finisher, const struct sealed_chunk *sealed)
{
	CLEANUP(profile_destroyp)
	struct profile *profile =
		finish_chunk(sealed->chunk, finisher->settings, finisher->symbolizer, NULL);
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	error_warn(window_encode(profile, &bytes));
	struct bytes encoded = { bytes.items, bytes.count };

	finisher->window =
		(struct span){ finisher->window.start_ns ?: sealed->begin_ns, sealed->end_ns };
	finisher->metrics->history_bytes =
		history_add(finisher->history, sealed->begin_ns, sealed->end_ns, encoded);
	if (sealed->ends_window && !finisher->open_window.merger)
		deliver_window(finisher, profile, encoded);
	else
		error_warn(joiner_add(&finisher->open_window, profile, 0, INT64_MAX));
}

static bool take_next(struct finisher *finisher, struct sealed_chunk *sealed)
{
	WHILE_LOCKED(&finisher->lock);

	while (!finisher->queue.count && !finisher->is_stopping)
		pthread_cond_wait(&finisher->changed, &finisher->lock);
	if (!finisher->queue.count)
		return false;
	*sealed = finisher->queue.items[0];
	vec_splice(&finisher->queue, 0, 1, 0);
	return true;
}

static bool is_idle(struct finisher *finisher)
{
	WHILE_LOCKED(&finisher->lock);

	return !finisher->queue.count && !finisher->is_stopping;
}

static void *run(void *context)
{
	struct finisher *finisher = context;

	for (struct sealed_chunk sealed; take_next(finisher, &sealed);) {
		finish(finisher, &sealed);
		if (sealed.ends_window)
			deliver_joined_window(finisher);
		if (sealed.trigger_reason)
			archive_add_trigger(&finisher->archive,
					    (struct span){ sealed.trigger_from_ns, sealed.end_ns },
					    sealed.trigger_reason);
		free(sealed.trigger_reason);
		do
			malloc_trim(0);
		while (is_idle(finisher) && archive_tend(&finisher->archive));
	}
	deliver_joined_window(finisher);
	return NULL;
}

struct error *finisher_create(const struct settings *settings, struct history *history,
			      struct metrics *metrics, struct pusher *pusher, struct finisher **out)
{
	CLEANUP(finisher_destroyp) struct finisher *finisher = xcalloc(1, sizeof(*finisher));

	*finisher = (struct finisher){
		.settings = settings,
		.history = history,
		.metrics = metrics,
		.pusher = pusher,
		.symbolizer = symbolizer_for(settings, NULL),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	TRY(archive_init(&finisher->archive, settings, history, metrics));
	TRY(thread_start(&finisher->thread, "finisher", run, finisher));
	*out = TAKE(finisher);
	return NULL;
}

static void ask_to_stop(struct finisher *finisher)
{
	WHILE_LOCKED(&finisher->lock);

	finisher->is_stopping = true;
	pthread_cond_signal(&finisher->changed);
}

void finisher_destroy(struct finisher *finisher)
{
	ask_to_stop(finisher);
	thread_join(finisher->thread);
	vec_free(&finisher->queue);
	joiner_deinit(&finisher->open_window);
	archive_deinit(&finisher->archive);
	symbolizer_destroy(finisher->symbolizer);
	free(finisher);
}

static struct error *enqueue(struct finisher *finisher, struct sealed_chunk sealed, bool *was_idle)
{
	size_t size_bytes = 0;
	WHILE_LOCKED(&finisher->lock);

	*was_idle = !finisher->queue.count;
	vec_for_each(queued, &finisher->queue)
		size_bytes += chunk_size_bytes(queued->chunk);
	if (finisher->queue.count == QUEUE_LIMIT || size_bytes > QUEUE_LIMIT_BYTES)
		return error_new("naming and storing have fallen behind, so samples are dropped; "
				 "check the disk, or lower the rate or symbols.detail");
	vec_push(&finisher->queue, sealed);
	pthread_cond_signal(&finisher->changed);
	return NULL;
}

void finisher_submit(struct finisher *finisher, struct sealed_chunk sealed)
{
	bool was_idle;
	struct error *error = enqueue(finisher, sealed, &was_idle);

	/* A queue that stays nearly full is one fault, not a new one for every chunk. */
	if (!error && !was_idle)
		return;
	if (fault_note(&finisher->overflow, error, "naming and storing have caught up"))
		return;
	finisher->metrics->dropped_chunks++;
	chunk_destroy(sealed.chunk);
	free(sealed.trigger_reason);
}
