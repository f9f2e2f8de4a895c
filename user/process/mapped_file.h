/*
 * Finding the file behind a mapping: in another mount namespace or root, deleted, replaced, or
 * never on a disk at all. The process chose the path, so nothing is opened but a regular file that
 * proves to be the mapped one.
 */
#pragma once

#include <sys/stat.h>

#include "process/mapping.h"

/* Receives an O_PATH descriptor. Returns true to end the search. */
typedef bool mapped_file_visitor(void *context, int path_fd, const struct stat *status);

/* Offers each file with the mapped inode, best first. Returns whether the visitor took one. */
bool mapped_file_search(const struct mapping *mapping, const struct mapper *mapper,
			mapped_file_visitor *visit, void *context);

/* An O_PATH descriptor of a task's root directory, or -1. */
int open_task_root(uint32_t tid);
/* Whether a task sees other files than we do: it has another root, or other mounts. */
bool task_has_own_root(uint32_t tid);
