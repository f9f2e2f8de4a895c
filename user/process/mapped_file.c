#include "process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/regular_file.h"

struct search {
	const struct mapping *mapping;
	const struct mapper *mapper;
	mapped_file_visitor *visit;
	void *context;
};

int open_task_root(uint32_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/root", tid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool differs_from_ours(uint32_t tid, const char *link)
{
	AUTO_FREE char *their_path = xasprintf("/proc/%u/%s", tid, link);
	AUTO_FREE char *our_path = xasprintf("/proc/self/%s", link);
	struct stat theirs, ours;

	return !stat(their_path, &theirs) && !stat(our_path, &ours) &&
	       (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

bool task_has_own_root(uint32_t tid)
{
	return differs_from_ours(tid, "root") || differs_from_ours(tid, "ns/mnt");
}

/*
 * On overlayfs and btrfs, stat() reports another device than the mapping does, and overlayfs may
 * number its layers in the inode's high bits. So the device must match only where the path was not
 * followed as the process itself would. A file written since is a new one with a reused inode.
 */
static bool is_mapped_inode(const struct search *search, const struct stat *status,
			    bool is_own_view)
{
	const struct mapping *mapping = search->mapping;
	int64_t written_ns = status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;

	return (uint32_t)status->st_ino == (uint32_t)mapping->inode &&
	       (is_own_view || status->st_dev == mapping->device) &&
	       (written_ns <= search->mapper->unix_ns || written_ns > clock_ns(CLOCK_REALTIME));
}

static bool offer(const struct search *search, int fd, bool is_own_view)
{
	AUTO_CLOSE int path_fd = fd;
	struct stat status;

	if (path_fd < 0 || fstat(path_fd, &status) || !S_ISREG(status.st_mode))
		return false;
	if (!is_mapped_inode(search, &status, is_own_view))
		return false;
	return search->visit(search->context, path_fd, &status);
}

static bool offer_from_root(const struct search *search, uint32_t tid, bool is_own_view)
{
	AUTO_CLOSE int root_fd = tid ? open_task_root(tid) : -1;

	return root_fd >= 0 &&
	       offer(search, open_path_in_root(root_fd, search->mapping->path), is_own_view);
}

static bool offer_link(const struct search *search, char *path)
{
	AUTO_FREE char *owned = path;

	return offer(search, open(owned, O_PATH | O_CLOEXEC), true);
}

bool mapped_file_search(const struct mapping *mapping, const struct mapper *mapper,
			mapped_file_visitor *visit, void *context)
{
	const struct search search = { mapping, mapper, visit, context };

	/* The name in map_files holds only until the mapping is split, merged or replaced. */
	return offer_from_root(&search, mapper->tid, true) ||
	       offer_link(&search, xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapper->tid,
					     mapping->start, mapping->end)) ||
	       offer_link(&search, xasprintf("/proc/%u/exe", mapper->tid)) ||
	       offer_from_root(&search, mapper->parent_pid, false) ||
	       offer_from_root(&search, getpid(), false);
}
