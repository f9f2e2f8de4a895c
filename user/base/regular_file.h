/* Opening a path that somebody else chose, and that may lead to a FIFO, a device or /proc. */
#pragma once

/*
 * A descriptor for reading, or -1 with errno set: to EINVAL for anything but an ordinary file,
 * which is then never opened. Unless `root_fd` is AT_FDCWD, the path and its links stay inside that
 * directory, as if it were the root.
 */
int regular_file_open(int root_fd, const char *path);
