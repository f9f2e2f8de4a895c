#include "store/upkeep.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "profile/merge.h"
#include "profile/totals.h"
#include "store/pack.h"
#include "store/window.h"

#define RETRY_GAP_NS (10 * NS_PER_MINUTE)

enum {
	/* A window stays a file for this part of a period at least, for those who copy it away. */
	PARTS_OF_PERIOD = 12,
	/* Packs are deleted whole, so each may take only a small part of the store's limits. */
	PARTS_OF_LIMITS = 16,
	/* So that a large machine's packs take no longer to make, and its windows do not pile up.
	 */
	GROUP_LIMIT_BYTES = 16 << 20,
};

static int open_file(const struct store *store, const struct stored_file *file, char **path)
{
	*path = store_path(store->settings.directory, STORE_OF_WINDOWS, file);
	return open(*path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static struct error *write_pack(struct store *store, struct pack_writer *writer,
				struct stored_file pack)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	TRY(pack_writer_finish(writer, &bytes));
	return store_put(store, pack, (struct bytes){ bytes.items, bytes.count }, PLACE_LAST);
}

/* The pack's name must be on the disk before its windows' names leave it. */
static struct error *delete_packed(struct store *store, const struct stored_file *windows,
				   size_t count)
{
	if (fsync(store->directory_fd) && errno != EINVAL)
		return error_errno(errno, "cannot sync %s", store->settings.directory);
	for (size_t i = 0; i < count; i++)
		store_delete(store, windows[i]);
	return NULL;
}

static int64_t period_of(const struct store_settings *settings)
{
	int64_t longest_ns = settings->max_age_ns / PARTS_OF_LIMITS ?: INT64_MAX;

	return MIN(settings->pack_ns, longest_ns);
}

/* The files, from `first` on, that are ready to become one pack. */
static size_t count_group(const struct store *store, const struct stored_file *first)
{
	const int64_t period_ns = period_of(&store->settings);
	const int64_t limit_bytes =
		MIN(GROUP_LIMIT_BYTES, store->settings.max_size_bytes / PARTS_OF_LIMITS);
	const struct stored_file *end = first;
	int64_t size_bytes = 0;

	for (; end <= vec_last(&store->files) && size_bytes < limit_bytes; end++) {
		if (end->is_pack || end->is_left_alone ||
		    end->begin_unix_ns / period_ns != first->begin_unix_ns / period_ns ||
		    (end > first && end->begin_unix_ns < end[-1].begin_unix_ns))
			break;
		size_bytes += end->size_bytes;
	}
	/* A window that is longer than the period has nothing to share a pack with. */
	if (end == first || (end == first + 1 && first->length_ns > period_ns))
		return 0;
	int64_t done_ns =
		size_bytes >= limit_bytes ? 0 : (first->begin_unix_ns / period_ns + 1) * period_ns;

	done_ns = MAX(done_ns, stored_span(end - 1).end_ns);
	return store_now_unix_ns(store) > done_ns + period_ns / PARTS_OF_PERIOD ? end - first : 0;
}

static struct error *add_file(struct store *store, struct pack_writer *writer,
			      const struct stored_file *file)
{
	CLEANUP(profile_destroyp) struct profile *window = NULL;
	AUTO_FREE char *path = NULL;
	int fd = open_file(store, file, &path);

	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return error_wrap(window_read(fd, &window)
				  ?: pack_writer_add(writer,
						     (struct pack_window){ file->begin_unix_ns,
									   file->length_ns },
						     window),
			  "%s", path);
}

static struct error *pack_group(struct store *store, struct stored_file *first, size_t count)
{
	CLEANUP(pack_writer_destroyp) struct pack_writer *writer = pack_writer_create();
	CLEANUP(vec_free) struct stored_file_vec windows = { 0 };
	struct stored_file pack = { first->begin_unix_ns, .is_pack = true, .is_checked = true };

	for (struct stored_file *file = first; file < first + count && !pack_writer_is_full(writer);
	     file++) {
		struct error *error = add_file(store, writer, file);

		if (error) {
			error_warn(error_wrap(error, "a window is not packed"));
			file->is_left_alone = true;
			return NULL;
		}
		vec_push(&windows, *file);
		pack.length_ns = MAX(pack.length_ns, stored_span(file).end_ns - pack.begin_unix_ns);
	}
	TRY(write_pack(store, writer, pack));
	return delete_packed(store, windows.items, windows.count);
}

static struct error *thin(struct profile **window)
{
	CLEANUP(totals_destroyp)
	struct totals *totals =
		totals_create((struct totals_options){ .keeps_sample_attributes = true });

	TRY(totals_add(totals, *window));
	profile_destroy(*window);
	*window = totals_finish(totals);
	return NULL;
}

static struct error *rewrite(struct store *store, struct pack *pack, struct stored_file file)
{
	CLEANUP(pack_writer_destroyp) struct pack_writer *writer = pack_writer_create();

	vec_for_each(entry, &pack->windows) {
		CLEANUP(profile_destroyp) struct profile *window = NULL;

		TRY(pack_read_window(pack, entry - pack->windows.items, &window));
		if (file.is_thinned && !entry->is_thinned)
			TRY(thin(&window));
		entry->is_thinned |= file.is_thinned;
		TRY(pack_writer_add(writer, *entry, window));
	}
	return write_pack(store, writer, file);
}

static bool is_due_for_thinning(const struct store *store, const struct stored_file *pack)
{
	int64_t age_ns = store->settings.thin_after_ns;

	return age_ns && !pack->is_thinned &&
	       stored_span(pack).end_ns < store_now_unix_ns(store) - age_ns;
}

static bool is_sound(const struct pack *pack, uint32_t part)
{
	CLEANUP(error_destroyp) struct error *error = pack_check_part(pack, part);

	return !error;
}

/* `file` is a copy, as the store's list changes. */
static struct error *tend_open_pack(struct store *store, struct pack *pack, struct stored_file file)
{
	CLEANUP(vec_free) struct stored_file_vec leftovers = { 0 };

	for (uint32_t part = PART_TABLES; part < pack->parts.count; part++)
		TRY(pack_check_part(pack, part));
	vec_for_each(window, &pack->windows) {
		struct stored_file own = { window->begin_unix_ns, window->length_ns };

		if (store_find(store, own))
			vec_push(&leftovers, own);
	}
	if (leftovers.count)
		TRY(delete_packed(store, leftovers.items, leftovers.count));
	file.is_checked = true;
	file.is_thinned = pack->windows.items[0].is_thinned;
	*store_find(store, file) = file;
	bool is_due = is_due_for_thinning(store, &file);

	if (!is_due && is_sound(pack, PART_FUNCTIONS) && is_sound(pack, PART_TOTALS))
		return NULL;
	file.is_thinned |= is_due;
	return rewrite(store, pack, file);
}

static struct error *tend_pack(struct store *store, struct stored_file file)
{
	AUTO_FREE char *path = NULL;
	int fd = open_file(store, &file, &path);
	CLEANUP(pack_deinit) struct pack pack = { -1 };
	struct error *error = fd < 0 ? error_errno(errno, "it does not open")
				     : pack_init(&pack, fd) ?: tend_open_pack(store, &pack, file);
	struct stored_file *own = store_find(store, file);

	if (!error || !own || is_disk_full(error))
		return error;
	own->is_left_alone = true;
	error_warn(error_wrap(error, "the pack %s is left as it is", path));
	return NULL;
}

/* Checks take little time, and the one before a group may delete the group. */
static bool tend(struct store *store, struct error **error)
{
	struct stored_file *unchecked = NULL, *group = NULL, *old = NULL;
	size_t count = 0;

	vec_for_each(file, &store->files) {
		if (file->is_left_alone)
			continue;
		if (file->is_pack && !file->is_checked && !group)
			unchecked = file;
		else if (file->is_pack && !old && is_due_for_thinning(store, file))
			old = file;
		else if (!group && store->settings.pack_ns && (count = count_group(store, file)))
			group = file;
	}
	if (unchecked &&
	    (!group || stored_span(unchecked).end_ns - MIN_GAP_NS > group->begin_unix_ns))
		*error = tend_pack(store, *unchecked);
	else if (group)
		*error = pack_group(store, group, count);
	else if (old)
		*error = tend_pack(store, *old);
	return unchecked || group || old;
}

bool store_tend(struct store *store)
{
	struct error *error = NULL;

	if (clock_ns(CLOCK_MONOTONIC) < store->next_upkeep_ns || !tend(store, &error))
		return false;
	if (error)
		store->next_upkeep_ns = clock_ns(CLOCK_MONOTONIC) + RETRY_GAP_NS;
	return fault_note(&store->upkeep_fault, error_wrap(error, "cannot pack windows"),
			  "windows can be packed again");
}
