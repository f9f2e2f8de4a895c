/*
 * A file of mode 0600 that appears whole or not at all. Until it is committed it has no name, so
 * neither an error nor a kill leaves anything behind or harms the file that it is to replace.
 * On a file system without O_TMPFILE, such as NFS, it has a hidden name, which a kill does leave.
 */
#pragma once

#include "base/error.h"
#include "codec/sink.h"

struct atomic_file {
	struct sink sink; /* for the caller to write to */
	int fd;
	const char *path; /* borrowed */
	char *directory;
	char *temporary_path; /* NULL while the file has no name */
};

/* Refuses a path that names anything but a regular file. Call the deinit after a failure too. */
struct error *atomic_file_init(struct atomic_file *file, const char *path,
			       enum compression compression);
/* Puts the file in its place, unless writing failed. */
struct error *atomic_file_commit(struct atomic_file *file);
void atomic_file_deinit(struct atomic_file *file);
/* Removes the hidden files that killed writers left in a directory. */
void atomic_file_remove_leftovers(const char *directory);
