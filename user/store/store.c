#include "store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/directory.h"
#include "base/text.h"
#include "codec/atomic_file.h"

#define PACK_EXTENSION ".pack"
#define STAMP_FORMAT "%Y%m%dT%H%M%S"
/* The year 2200. Beyond it, sums of nanoseconds could overflow. */
#define LATEST_UNIX_SECONDS INT64_C(7258118400)

enum {
	/* More would not help: something else is taking the room as it is freed. */
	EVICTION_LIMIT_BYTES = 256 << 10,
};

static char *file_name(enum store_kind kind, const struct stored_file *file)
{
	time_t seconds = file->begin_unix_ns / NS_PER_SECOND;
	char stamp[32];
	struct tm utc;

	strftime(stamp, sizeof(stamp), STAMP_FORMAT, gmtime_r(&seconds, &utc));
	return xasprintf("%s.%03" PRId64 "Z-%" PRId64 "ms%s%s", stamp,
			 file->begin_unix_ns % NS_PER_SECOND / NS_PER_MS,
			 file->length_ns / NS_PER_MS, kind == STORE_OF_TRIGGERS ? ".trigger" : "",
			 file->is_pack ? PACK_EXTENSION : ".jslb.gz");
}

char *store_path(const char *directory, enum store_kind kind, const struct stored_file *file)
{
	AUTO_FREE char *name = file_name(kind, file);

	return xasprintf("%s/%s", directory, name);
}

/* A name is ours only if we would spell it exactly so. */
static bool parse_name(const char *name, enum store_kind kind, struct stored_file *file)
{
	struct tm utc = { 0 };
	char *rest = strptime(name, STAMP_FORMAT ".", &utc);
	time_t seconds = timegm(&utc);

	if (!rest || seconds < 0 || seconds > LATEST_UNIX_SECONDS)
		return false;
	uint16_t milliseconds = strtoul(rest, &rest, 10);

	if (!text_starts_with(rest, "Z-"))
		return false;
	file->is_pack = kind == STORE_OF_WINDOWS && text_ends_with(name, PACK_EXTENSION);
	file->begin_unix_ns = seconds * NS_PER_SECOND + milliseconds * NS_PER_MS;
	file->length_ns = (uint32_t)strtoul(rest + 2, NULL, 10) * NS_PER_MS;
	AUTO_FREE char *expected = file_name(kind, file);

	return strcmp(name, expected) == 0;
}

static int compare_files(const void *a, const void *b)
{
	const struct stored_file *left = a, *right = b;

	return COMPARE(left->begin_unix_ns, right->begin_unix_ns)
		       ?: COMPARE(right->is_pack, left->is_pack)
		       ?: COMPARE(left->length_ns, right->length_ns);
}

static void list_files(DIR *listing, enum store_kind kind, bool only_packs,
		       struct stored_file_vec *files)
{
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stored_file file = { 0 };
		struct stat status;

		if ((only_packs && !text_ends_with(entry->d_name, PACK_EXTENSION)) ||
		    !parse_name(entry->d_name, kind, &file) ||
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		file.size_bytes = status.st_size;
		vec_push(files, file);
	}
}

struct error *store_list(const char *directory, enum store_kind kind, struct stored_file_vec *files)
{
	CLEANUP(closedirp) DIR *listing = opendir(directory);
	struct stored_file last = { -1 };

	if (!listing)
		return error_errno(errno, "cannot read the store %s", directory);
	list_files(listing, kind, false, files);
	/* One pass can miss both a new pack and the windows that it replaced. */
	rewinddir(listing);
	list_files(listing, kind, true, files);
	vec_sort(files, compare_files);
	vec_keep(file, files, compare_files(file, &last) && (last = *file, true));
	return NULL;
}

void store_init(struct store *store, enum store_kind kind, struct store_settings settings)
{
	*store = (struct store){
		.kind = kind,
		.settings = settings,
		.directory_fd = -1,
		.boot_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME),
	};
	store->settings.directory = settings.directory ? xstrdup(settings.directory) : NULL;
}

void store_deinit(struct store *store)
{
	closep(&store->directory_fd);
	free(store->settings.directory);
	vec_free(&store->files);
}

struct error *store_open(struct store *store)
{
	const char *directory = store->settings.directory;

	TRY(directory_make(directory, 0700));
	closep(&store->directory_fd);
	store->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->directory_fd < 0 || faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS))
		return error_errno(errno, "cannot write to the store %s", directory);
	if (store->kind == STORE_OF_WINDOWS && flock(store->directory_fd, LOCK_EX | LOCK_NB)) {
		int cause = errno;

		close(store->directory_fd);
		store->directory_fd = -1;
		if (cause != EWOULDBLOCK)
			return error_errno(cause, "cannot lock the store %s", directory);
		return error_new("another daemon is using the store %s; stop it, or choose another "
				 "directory",
				 directory);
	}
	atomic_file_remove_leftovers(directory);
	store->files.count = store->size_bytes = 0;
	TRY(store_list(directory, store->kind, &store->files));
	vec_for_each(file, &store->files)
		store->size_bytes += file->size_bytes;
	return NULL;
}

int64_t store_now_unix_ns(const struct store *store)
{
	/* A clock that leaps ahead must not age the whole store away. */
	return MIN(clock_ns(CLOCK_REALTIME), store->boot_unix_ns + clock_ns(CLOCK_BOOTTIME));
}

struct stored_file *store_find(const struct store *store, struct stored_file file)
{
	vec_for_each(own, &store->files)
		if (compare_files(own, &file) == 0)
			return own;
	return NULL;
}

/* The caller takes it off the list. */
static void unlink_file(struct store *store, const struct stored_file *file)
{
	AUTO_FREE char *name = file_name(store->kind, file);

	if (unlinkat(store->directory_fd, name, 0) && errno != ENOENT)
		error_warn(
			error_errno(errno, "cannot delete %s/%s", store->settings.directory, name));
	store->size_bytes -= file->size_bytes;
}

void store_delete(struct store *store, struct stored_file file)
{
	struct stored_file *own = store_find(store, file);

	if (!own)
		return;
	unlink_file(store, own);
	vec_splice(&store->files, own - store->files.items, 1, 0);
}

void store_prune(struct store *store, int64_t room_bytes)
{
	const struct store_settings *limits = &store->settings;
	const int64_t now_ns = store_now_unix_ns(store);
	size_t kept = 0;

	vec_for_each(file, &store->files) {
		bool is_old = limits->max_age_ns &&
			      stored_span(file).end_ns < now_ns - limits->max_age_ns;

		if (!is_old && store->size_bytes + room_bytes <= limits->max_size_bytes)
			store->files.items[kept++] = *file;
		else
			unlink_file(store, file);
	}
	store->files.count = kept;
}

static bool share_a_disk(const struct store *store, const struct store *other)
{
	struct stat own, others;

	return fstat(store->directory_fd, &own) == 0 && fstat(other->directory_fd, &others) == 0 &&
	       own.st_dev == others.st_dev;
}

/* Deletes the oldest file that began before this time. Yields its size, or -1 if there is none. */
static int64_t evict(struct store *store, int64_t before_unix_ns)
{
	struct store *other = store->neighbour;

	if (other && other->files.count && share_a_disk(store, other) &&
	    (!store->files.count ||
	     other->files.items[0].begin_unix_ns < store->files.items[0].begin_unix_ns))
		store = other;
	if (store->spares_old_files || !store->files.count ||
	    store->files.items[0].begin_unix_ns >= before_unix_ns)
		return -1;
	struct stored_file oldest = store->files.items[0];

	store_delete(store, oldest);
	return oldest.size_bytes;
}

static struct error *write_file(const char *path, struct bytes content)
{
	CLEANUP(atomic_file_deinit) struct atomic_file output;

	TRY(atomic_file_init(&output, path, COMPRESS_NONE));
	sink_write(&output.sink, content.data, content.size);
	return atomic_file_commit(&output);
}

static void add_to_list(struct store *store, struct stored_file file, enum file_place place)
{
	struct stored_file *own = store_find(store, file);
	size_t row = store->files.count;

	store->size_bytes += file.size_bytes - (own ? own->size_bytes : 0);
	if (own) {
		*own = file;
		return;
	}
	while (place == PLACE_BY_TIME && row &&
	       store->files.items[row - 1].begin_unix_ns >= file.begin_unix_ns)
		row--;
	/* A pack goes where its first window is, also if the clock has stepped back since. */
	for (size_t i = 0; file.is_pack && i < row; i++)
		if (store->files.items[i].begin_unix_ns == file.begin_unix_ns)
			row = i;
	vec_splice(&store->files, row, 0, 1);
	store->files.items[row] = file;
}

struct error *store_put(struct store *store, struct stored_file file, struct bytes content,
			enum file_place place)
{
	AUTO_FREE char *path = store_path(store->settings.directory, store->kind, &file);
	int64_t allowance_bytes = 2 * (int64_t)content.size + EVICTION_LIMIT_BYTES;
	struct error *error;

	while (is_disk_full(error = write_file(path, content)) && allowance_bytes > 0) {
		int64_t freed_bytes = evict(store, file.begin_unix_ns);

		if (freed_bytes < 0)
			break;
		allowance_bytes -= freed_bytes;
		store->evictions++;
		error_destroy(error);
	}
	TRY(error);
	file.size_bytes = (int64_t)content.size;
	add_to_list(store, file, place);
	return NULL;
}

/* False once somebody has removed or renamed the directory. */
static bool is_open(const struct store *store)
{
	struct stat held, named;

	return fstat(store->directory_fd, &held) == 0 &&
	       stat(store->settings.directory, &named) == 0 && held.st_ino == named.st_ino &&
	       held.st_dev == named.st_dev;
}

struct stored_file stored_file_of(const struct profile *profile)
{
	return (struct stored_file){
		(profile->start_unix_ns + profile->begin_ns) / NS_PER_MS * NS_PER_MS,
		roundup(profile->end_ns - profile->begin_ns, NS_PER_MS),
	};
}

struct error *store_add(struct store *store, const struct profile *profile, struct bytes encoded,
			enum file_place place)
{
	struct stored_file file = stored_file_of(profile);
	AUTO_FREE char *path = store_path(store->settings.directory, store->kind, &file);

	file.size_bytes = (int64_t)encoded.size;
	if (file.size_bytes > store->settings.max_size_bytes)
		return error_new("%s would take %zu bytes, which is more than its store's max_size",
				 path, encoded.size);
	if (!is_open(store))
		TRY(store_open(store));
	store_prune(store, file.size_bytes);
	return store_put(store, file, encoded, place);
}
