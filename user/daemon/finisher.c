#include "daemon/finisher.h"

#include <malloc.h>

#include "daemon/announce.h"
#include "format/format.h"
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
	struct store windows, triggers;
	struct joiner open_window; /* empty unless a snapshot or a trigger cut the window */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct sealed_chunk) queue;
	bool is_stopping;
};

static struct bytes encode(struct profile *profile, struct byte_vec *bytes)
{
	error_warn(window_encode(profile, bytes));
	return (struct bytes){ bytes->items, bytes->count };
}

static bool save(struct finisher *finisher, struct store *store, const struct profile *profile,
		 struct bytes encoded)
{
	struct error *error = error_advise(store_add(store, profile, encoded), "sampling goes on");

	finisher->metrics->store_failures += !!error;
	return fault_note(&store->fault, error, "the store can be written again");
}

static void deliver_window(struct finisher *finisher, struct profile *window, struct bytes encoded)
{
	if (finisher->windows.settings.directory)
		save(finisher, &finisher->windows, window, encoded);
	store_prune(&finisher->windows, 0);
	store_prune(&finisher->triggers, 0);
	finisher->metrics->store_bytes = finisher->windows.size_bytes;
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
	if (finisher->settings->tracks.merge_by_name)
		profile_merge_by_name(window);
	deliver_window(finisher, window, encode(window, &bytes));
}

static void save_trigger(struct finisher *finisher, const struct sealed_chunk *last)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	struct store *store = &finisher->triggers;

	error_warn(error_wrap(
		history_join(finisher->history, last->trigger_from_ns, last->end_ns, &profile),
		"cannot save the trigger"));
	if (!profile)
		return;
	profile_add_text_fact(profile, "Recording", "Trigger", last->trigger_reason);
	/* This one is for a person to open, so every process keeps its track. */
	error_warn(output_encode(profile, ".jslb.gz", &bytes));
	if (!save(finisher, store, profile, (struct bytes){ bytes.items, bytes.count }))
		return;
	AUTO_FREE char *path =
		store_path(store->settings.directory, store->kind, vec_last(&store->files));

	announce_trigger(finisher->settings, profile, path);
	finisher->metrics->triggers++;
}

static void finish(struct finisher *finisher, const struct sealed_chunk *sealed)
{
	CLEANUP(profile_destroyp)
	struct profile *profile =
		finish_chunk(sealed->chunk, finisher->settings, finisher->symbolizer, NULL);
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	struct bytes encoded = encode(profile, &bytes);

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

static void *run(void *context)
{
	struct finisher *finisher = context;

	for (struct sealed_chunk sealed; take_next(finisher, &sealed);) {
		finish(finisher, &sealed);
		if (sealed.ends_window)
			deliver_joined_window(finisher);
		if (sealed.trigger_reason)
			save_trigger(finisher, &sealed);
		free(sealed.trigger_reason);
		malloc_trim(0);
	}
	deliver_joined_window(finisher);
	return NULL;
}

static struct error *open_stores(struct finisher *finisher)
{
	const struct continuous_settings *settings = &finisher->settings->continuous;
	const char *store = settings->store.directory;
	AUTO_FREE char *within_store = store ? xasprintf("%s/triggers", store) : NULL;

	store_init(&finisher->windows, STORE_OF_WINDOWS, settings->store);
	store_init(&finisher->triggers, STORE_OF_TRIGGERS,
		   (struct store_settings){ settings->triggers.directory ?: within_store,
					    settings->triggers.max_size_bytes,
					    settings->store.max_age_ns });
	if (store)
		TRY(store_open(&finisher->windows));
	finisher->metrics->store_bytes = finisher->windows.size_bytes;
	if (settings->triggers.directory || (store && access(within_store, F_OK) == 0))
		TRY(store_open(&finisher->triggers));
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
	TRY(open_stores(finisher));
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
	store_deinit(&finisher->windows);
	store_deinit(&finisher->triggers);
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
