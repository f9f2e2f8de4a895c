/*
 * A file's bytes in memory, safe from the file being truncated meanwhile.
 *
 * Reading a mapped page that the file no longer has raises SIGBUS. A handler, installed with the
 * first map, then turns that whole map into zeros, so threads that read one must not block SIGBUS.
 * At least one zero byte follows the bytes, so that a string in them ends whatever happens.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/reader.h"

struct file_guard;

struct file_map {
	struct bytes bytes;
	struct file_guard *guard; /* NULL for a copy */
};

/* Maps the file, or copies it if it is small and so new that it may well be written again. */
struct error *file_map_init(struct file_map *map, int fd, const struct stat *status);
void file_map_init_copy(struct file_map *map, struct bytes bytes);
void file_map_deinit(struct file_map *map);

/* Whether a read has failed, so that the bytes are now zeros. */
bool file_map_has_faulted(const struct file_map *map);
void file_map_release_pages(const struct file_map *map);
