/*
 * A directory of profiles that is kept within a size and an age. A file is named by its start in
 * UTC and its length, as in 20260131T031200.250Z-60000ms.jslb.gz, and a pack of windows
 * ends in .pack. Any other file is left alone.
 */
#pragma once

#include <errno.h>

#include "base/fault.h"
#include "base/reader.h"
#include "profile/profile.h"

/* Where a store keeps its triggers, unless they have a directory of their own. */
#define TRIGGER_FOLDER "triggers"

struct store_settings {
	char *directory;
	int64_t max_size_bytes;
	int64_t max_age_ns;
	int64_t pack_ns, thin_after_ns; /* see upkeep.h; 0 for never */
};

enum store_kind {
	STORE_OF_WINDOWS,
	STORE_OF_TRIGGERS, /* names end in .trigger.jslb.gz */
	STORE_KIND_COUNT,
};

struct stored_file {
	int64_t begin_unix_ns, length_ns; /* whole milliseconds */
	int64_t size_bytes;
	bool is_pack;
	bool is_checked, is_thinned, is_left_alone; /* as far as this process's upkeep knows */
};

static inline struct span stored_span(const struct stored_file *file)
{
	return (struct span){ file->begin_unix_ns, file->begin_unix_ns + file->length_ns };
}

struct stored_file_vec VEC_OF(struct stored_file);

/*
 * The files of one kind, oldest first, and a pack before a window of the same start. While a daemon
 * packs them, each window is listed in one place at least.
 */
struct error *store_list(const char *directory, enum store_kind kind,
			 struct stored_file_vec *files);
/* The caller frees it. */
char *store_path(const char *directory, enum store_kind kind, const struct stored_file *file);

struct store {
	enum store_kind kind;
	struct store_settings settings; /* owns its directory; without one there is no store */
	int directory_fd;		/* holds the lock; -1 until the directory is needed */
	struct stored_file_vec files;	/* in the order written, whatever the clock did */
	int64_t size_bytes;
	int64_t boot_unix_ns;
	bool spares_old_files;	 /* even if the disk is full */
	struct store *neighbour; /* may be NULL; on the same disk, its files make room too */
	struct fault fault, upkeep_fault;
	int64_t next_upkeep_ns;
	uint64_t evictions; /* of files, for a full disk */
};

void store_init(struct store *store, enum store_kind kind, struct store_settings settings);
void store_deinit(struct store *store);
/* Makes the directory and takes stock of it. Only one daemon can have a store of windows open. */
struct error *store_open(struct store *store);

/* The name that a profile has in a store. */
struct stored_file stored_file_of(const struct profile *profile);

/* Where a new file goes in the order of deletion. */
enum file_place {
	PLACE_LAST,
	PLACE_BY_TIME, /* before the last files that begin no earlier */
};

/* Opens the store if need be, makes room, and writes `encoded`, which is `profile` as .jslb.gz. */
struct error *store_add(struct store *store, const struct profile *profile, struct bytes encoded,
			enum file_place place);
/*
 * Writes a file into an open store, in the place of any of that name. If the disk is full, it
 * deletes a few files that are older than this one.
 */
struct error *store_put(struct store *store, struct stored_file file, struct bytes content,
			enum file_place place);
/* These two go by the name. */
struct stored_file *store_find(const struct store *store, struct stored_file file);
void store_delete(struct store *store, struct stored_file file);
/* Deletes what is too old, and then the oldest until `room_bytes` more would fit. */
void store_prune(struct store *store, int64_t room_bytes);
/* The time by which files age. */
int64_t store_now_unix_ns(const struct store *store);

static inline bool is_disk_full(const struct error *error)
{
	return error && (error->errno_value == ENOSPC || error->errno_value == EDQUOT);
}
