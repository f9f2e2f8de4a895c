#include "daemon/archive.h"

#include "daemon/announce.h"
#include "format/format.h"
#include "profile/merge.h"
#include "store/survey.h"
#include "store/upkeep.h"
#include "store/window.h"

static void take_stock(struct archive *archive)
{
	struct store *windows = &archive->stores[STORE_OF_WINDOWS];
	uint64_t evictions = windows->evictions + archive->stores[STORE_OF_TRIGGERS].evictions;

	if (evictions && !archive->has_evicted)
		warning("the disk is full, so the oldest stored profiles are deleted to make room "
			"for new ones; free some space to keep them for longer");
	archive->has_evicted |= !!evictions;
	archive->metrics->store_evictions += evictions;
	windows->evictions = archive->stores[STORE_OF_TRIGGERS].evictions = 0;
	archive->metrics->store_bytes = windows->size_bytes;
}

struct error *archive_init(struct archive *archive, const struct settings *settings,
			   struct history *history, struct metrics *metrics)
{
	const struct continuous_settings *continuous = &settings->continuous;
	const char *directory = continuous->store.directory;
	AUTO_FREE char *within_store =
		directory ? xasprintf("%s/" TRIGGER_FOLDER, directory) : NULL;
	struct store *windows = &archive->stores[STORE_OF_WINDOWS];
	struct store *triggers = &archive->stores[STORE_OF_TRIGGERS];

	*archive = (struct archive){ settings, history, metrics };
	store_init(windows, STORE_OF_WINDOWS, continuous->store);
	store_init(triggers, STORE_OF_TRIGGERS,
		   (struct store_settings){ continuous->triggers.directory ?: within_store,
					    continuous->triggers.max_size_bytes,
					    continuous->store.max_age_ns });
	windows->neighbour = triggers;
	triggers->neighbour = windows;
	if (directory)
		TRY(store_open(windows));
	take_stock(archive);
	if (continuous->triggers.directory || (directory && access(within_store, F_OK) == 0))
		TRY(store_open(triggers));
	return NULL;
}

static enum store_kind kind_of(const struct unsaved *stretch)
{
	return stretch->trigger_reason ? STORE_OF_TRIGGERS : STORE_OF_WINDOWS;
}

/* Takes the outcome of a write. What the system refused is kept for another try. */
static void note_outcome(struct archive *archive, struct unsaved stretch, struct error *error)
{
	const enum store_kind kind = kind_of(&stretch);
	const bool is_retry = stretch.has_failed;

	stretch.has_failed = true;
	if (error && error->errno_value)
		history_add_unsaved(archive->history, stretch);
	archive->metrics->store_failures += error && !is_retry;
	archive->may_catch_up[kind] = !error;
	take_stock(archive);
	if (error && error->errno_value && is_retry)
		error_destroy(error);
	else
		fault_note(&archive->stores[kind].fault, error_advise(error, "sampling goes on"),
			   "the store can be written again");
}

void archive_encode_window(const struct archive *archive, struct profile *joined,
			   struct byte_vec *bytes)
{
	if (archive->settings->tracks.merge_by_name)
		profile_merge_by_name(joined);
	error_warn(window_encode(joined, bytes));
}

static void save_from_history(struct archive *archive, struct unsaved stretch)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	error_warn(error_wrap(history_join(archive->history, stretch.span.start_ns,
					   stretch.span.end_ns, &profile),
			      "cannot save a %s", stretch.trigger_reason ? "trigger" : "window"));
	if (!profile)
		return;
	if (stretch.trigger_reason) {
		profile_add_text_fact(profile, "Recording", FACT_TRIGGER, stretch.trigger_reason);
		/* This one is for a person to open, so every process keeps its track. */
		error_warn(output_encode(profile, ".jslb.gz", &bytes));
	} else {
		archive_encode_window(archive, profile, &bytes);
	}
	struct store *store = &archive->stores[kind_of(&stretch)];
	struct error *error = store_add(store, profile, (struct bytes){ bytes.items, bytes.count },
					PLACE_BY_TIME);

	if (!error && stretch.trigger_reason) {
		struct stored_file file = stored_file_of(profile);
		AUTO_FREE char *path = store_path(store->settings.directory, store->kind, &file);

		announce_trigger(archive->settings, profile, path);
		archive->metrics->triggers++;
	}
	note_outcome(archive, stretch, error);
}

void archive_add_window(struct archive *archive, struct span span, const struct profile *window,
			struct bytes encoded)
{
	struct store *windows = &archive->stores[STORE_OF_WINDOWS];

	if (windows->settings.directory)
		note_outcome(archive, (struct unsaved){ span },
			     store_add(windows, window, encoded, PLACE_LAST));
	archive->may_catch_up[STORE_OF_TRIGGERS] = true;
	for (enum store_kind kind = 0; kind < STORE_KIND_COUNT; kind++)
		store_prune(&archive->stores[kind], 0);
	take_stock(archive);
}

void archive_add_trigger(struct archive *archive, struct span span, const char *reason)
{
	save_from_history(archive, (struct unsaved){ span, (char *)reason });
}

/* The newest first, as there may not be room for all. Yields whether there was one to try. */
static bool catch_up(struct archive *archive)
{
	struct unsaved_vec *unsaved = &archive->history->unsaved;

	for (size_t i = unsaved->count; i-- > 0;) {
		struct unsaved stretch = unsaved->items[i];
		enum store_kind kind = kind_of(&stretch);

		if (!archive->may_catch_up[kind] || !archive->stores[kind].settings.directory)
			continue;
		vec_splice(unsaved, i, 1, 0);
		save_from_history(archive, stretch);
		free(stretch.trigger_reason);
		return true;
	}
	return false;
}

bool archive_tend(struct archive *archive)
{
	if (catch_up(archive))
		return true;
	/* A pack must not close round a window that may yet come. */
	vec_for_each(stretch, &archive->history->unsaved)
		if (kind_of(stretch) == STORE_OF_WINDOWS)
			return false;
	bool has_worked = store_tend(&archive->stores[STORE_OF_WINDOWS]);

	take_stock(archive);
	return has_worked;
}

void archive_deinit(struct archive *archive)
{
	while (catch_up(archive))
		;
	for (enum store_kind kind = 0; kind < STORE_KIND_COUNT; kind++)
		store_deinit(&archive->stores[kind]);
}
