/*
 * Files that a profiled process chose. They may lie on FUSE or on a network, which can stop
 * answering at any time, even to a page fault. So none of these waits for such a file system for
 * more than a moment, and its files are read through copies in memory.
 *
 * Each returns -1 or false with errno set, which is ETIMEDOUT for no answer.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* An O_PATH descriptor. Unless `root_fd` is AT_FDCWD, the path and its links stay inside it. */
int foreign_file_find(int root_fd, const char *path);
/* What the kernel last heard of the file. */
bool foreign_file_status(int path_fd, struct stat *status);
/* The same by path, if the kernel can follow that without asking any file system. */
bool foreign_file_cached_status(const char *path, struct stat *status);
/* For reading: the file or its copy. Anything but an ordinary file fails with EINVAL. */
int foreign_file_read(int path_fd, const char *name);
/* foreign_file_find() and foreign_file_read() in one. */
int foreign_file_open(int root_fd, const char *path);
/* If `fd` is a copy, adds what the file has gained since. */
bool foreign_file_catch_up(int path_fd, int fd, const char *name);
