#include "base/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>

#include "base/memory.h"

/* These call their files regular, but reading one may block for ever or touch hardware. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
	return filesystem->f_type == PROC_SUPER_MAGIC || filesystem->f_type == SYSFS_MAGIC ||
	       filesystem->f_type == DEBUGFS_MAGIC || filesystem->f_type == TRACEFS_MAGIC;
}

int regular_file_reopen(int path_fd, const struct stat *status, const struct statfs *filesystem)
{
	if (!S_ISREG(status->st_mode) || is_kernel_interface(filesystem)) {
		errno = EINVAL;
		return -1;
	}
	/* Through the link, so that it is the file just checked. O_NONBLOCK outwits leases. */
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", path_fd);

	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int regular_file_open(int directory_fd, const char *path)
{
	AUTO_CLOSE int path_fd = openat(directory_fd, path, O_PATH | O_CLOEXEC);
	struct statfs filesystem;
	struct stat status;

	if (path_fd < 0 || fstat(path_fd, &status) || fstatfs(path_fd, &filesystem))
		return -1;
	return regular_file_reopen(path_fd, &status, &filesystem);
}
