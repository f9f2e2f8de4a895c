#include "base/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/memory.h"

/* These call their files regular, but reading one may block for ever or touch hardware. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
	return filesystem->f_type == PROC_SUPER_MAGIC || filesystem->f_type == SYSFS_MAGIC ||
	       filesystem->f_type == DEBUGFS_MAGIC || filesystem->f_type == TRACEFS_MAGIC;
}

int open_path_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root_fd == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);
	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int regular_file_open(int root_fd, const char *path)
{
	AUTO_CLOSE int location = open_path_in_root(root_fd, path);
	AUTO_FREE char *link = NULL;
	struct statfs filesystem;
	struct stat status;

	if (location < 0 || fstat(location, &status) != 0 || fstatfs(location, &filesystem) != 0)
		return -1;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(&filesystem)) {
		errno = EINVAL;
		return -1;
	}
	/* Through the link, so that it is the file just checked. O_NONBLOCK outwits leases. */
	link = xasprintf("/proc/self/fd/%d", location);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
