/*
 * A directory of profiles that is kept within a size and an age. A file is named by its start in
 * UTC and its length, as in 20260131T031200.250Z-60000ms.jslb.gz. Any other file is left alone.
 */
#pragma once

#include "base/fault.h"
#include "base/reader.h"
#include "profile/profile.h"

/* Where a store keeps its triggers, unless they have a directory of their own. */
#define TRIGGER_FOLDER "triggers"

struct store_settings {
	char *directory;
	int64_t max_size_bytes;
	int64_t max_age_ns;
};

enum store_kind {
	STORE_OF_WINDOWS,
	STORE_OF_TRIGGERS, /* names end in .trigger.jslb.gz */
};

struct stored_file {
	int64_t begin_unix_ns, length_ns; /* whole milliseconds */
	int64_t size_bytes;
};

struct stored_file_vec VEC_OF(struct stored_file);

/* The files of one kind, oldest first. */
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
	struct fault fault;
};

void store_init(struct store *store, enum store_kind kind, struct store_settings settings);
void store_deinit(struct store *store);
/* Makes the directory and takes stock of it. Only one daemon can have a store of windows open. */
struct error *store_open(struct store *store);
/* Opens the store if need be, makes room, and writes `encoded`, which is `profile` as .jslb.gz. */
struct error *store_add(struct store *store, const struct profile *profile, struct bytes encoded);
/* Deletes what is too old, and then the oldest until `room_bytes` more would fit. */
void store_prune(struct store *store, int64_t room_bytes);
