/* Opening a path that may lead to a FIFO, a device or /proc. See also base/foreign_file.h. */
#pragma once

#include <sys/stat.h>
#include <sys/statfs.h>

/* For reading; or -1 with errno set. Anything but an ordinary file is EINVAL, and never opened. */
int regular_file_open(int directory_fd, const char *path);
/* The same for an O_PATH descriptor. */
int regular_file_reopen(int path_fd, const struct stat *status, const struct statfs *filesystem);
