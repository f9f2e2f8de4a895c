/* Opening a path that somebody else chose, and that may lead to a FIFO, a device or /proc. */
#pragma once

/*
 * An O_PATH descriptor, or -1 with errno set. Unless `root_fd` is AT_FDCWD, the path and its links
 * stay inside that directory, as if it were the root.
 */
int open_path_in_root(int root_fd, const char *path);
/* The same for reading. Anything but an ordinary file fails with EINVAL, and is never opened. */
int regular_file_open(int root_fd, const char *path);
