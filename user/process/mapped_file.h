/*
 * Finding the file behind a mapping: in another mount namespace or root, deleted, replaced, or
 * never on a disk at all. The process chose the path, so nothing is opened but a regular file that
 * proves to be the mapped one. These may wait for a file system, so they are for workers.
 */
#pragma once

#include <sys/stat.h>

#include "process/mapping.h"

/* An O_PATH descriptor and the file's status; or -1, with ESTALE if it has been written since. */
int mapped_file_find(const struct mapping *mapping, const struct mapper *mapper,
		     struct stat *status);
/* Whether it is the file that had this status, unchanged. It is quick, and false if in doubt. */
bool mapped_file_is_unchanged(const struct mapping *mapping, const struct mapper *mapper,
			      const struct stat *known);
/* With its debug files, if it lies in a container. NULL with ENOEXEC if it is no ELF file. */
struct object *mapped_file_read(int path_fd, const char *path, const struct mapper *mapper);
/* The vDSO that a process has mapped, or NULL. */
struct object *mapped_vdso_read(const struct mapping *mapping, struct task task);
/* Whether the file has not been written since it was mapped. */
bool mapped_file_is_as_mapped(const struct stat *status, const struct mapper *mapper);
