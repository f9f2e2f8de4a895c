#include "process/mapped_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/foreign_file.h"
#include "object/debug_file.h"
#include "process/proc.h"

bool mapped_file_is_as_mapped(const struct stat *status, const struct mapper *mapper)
{
	__int128 written_ns =
		(__int128)status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;

	return written_ns <= mapper->unix_ns || written_ns > clock_ns(CLOCK_REALTIME);
}

static int find_from_root(struct task task, const char *path)
{
	AUTO_CLOSE int root_fd = proc_open(task, "root", O_PATH);

	return root_fd < 0 ? -1 : foreign_file_find(root_fd, path);
}

/* The links come first, as they ask nothing of the file's own file system. */
enum way {
	BY_MAPPING_LINK, /* holds only until the mapping is split, merged or replaced */
	BY_EXECUTABLE_LINK,
	FROM_OWN_ROOT,
	FROM_PARENT_ROOT,
	FROM_OUR_ROOT,
	WAY_COUNT,
};

static int try_way(enum way way, const struct mapping *mapping, const struct mapper *mapper)
{
	struct task task = mapper->task;
	char link[64];

	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	if (way < FROM_OWN_ROOT)
		return proc_open(task, way == BY_MAPPING_LINK ? link : "exe", O_PATH);
	if (way == FROM_PARENT_ROOT)
		task.tid = mapper->parent_pid;
	return find_from_root(way == FROM_OUR_ROOT ? task_here(getpid()) : task, mapping->path);
}

/*
 * On overlayfs and btrfs, stat() reports another device than the mapping does, and overlayfs may
 * number its layers in the inode's high bits. So the device must match only where the path was not
 * followed as the process itself would. A file written since is a new one with a reused inode.
 */
int mapped_file_find(const struct mapping *mapping, const struct mapper *mapper,
		     struct stat *status)
{
	bool was_written = false;

	for (enum way way = 0; way < WAY_COUNT; way++) {
		AUTO_CLOSE int fd = try_way(way, mapping, mapper);

		if (fd < 0 && (errno == ETIMEDOUT || errno == EMFILE))
			return -1;
		if (fd < 0 || !foreign_file_status(fd, status) || !S_ISREG(status->st_mode) ||
		    (uint32_t)status->st_ino != (uint32_t)mapping->inode ||
		    (way > FROM_OWN_ROOT && status->st_dev != mapping->device))
			continue;
		if (mapped_file_is_as_mapped(status, mapper))
			return take_fd(&fd);
		was_written = true;
	}
	errno = was_written ? ESTALE : ENOENT;
	return -1;
}

/* Most mappings are of the same few files, and each new process's part of /proc is slow to enter.
 */
bool mapped_file_is_unchanged(const struct mapping *mapping, const struct mapper *mapper,
			      const struct stat *known)
{
	struct stat status;

	return known->st_dev == mapping->device && mapped_file_is_as_mapped(known, mapper) &&
	       foreign_file_cached_status(mapping->path, &status) &&
	       !memcmp(&status, known, sizeof(status));
}

static bool differs_from_ours(struct task task, const char *link)
{
	AUTO_CLOSE int their_fd = proc_open(task, link, O_PATH);
	AUTO_CLOSE int our_fd = proc_open(task_here(getpid()), link, O_PATH);
	struct stat theirs, ours;

	return foreign_file_status(their_fd, &theirs) && foreign_file_status(our_fd, &ours) &&
	       (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

struct object *mapped_file_read(int path_fd, const char *path, const struct mapper *mapper)
{
	AUTO_CLOSE int fd = foreign_file_read(path_fd, path);
	struct object *object = NULL;
	char magic[SELFMAG] = "";

	if (fd < 0 || pread(fd, magic, SELFMAG, 0) < 0)
		return NULL;
	bool is_elf = memcmp(magic, ELFMAG, SELFMAG) == 0;

	if (is_elf)
		error_destroy(object_open(fd, path, &object));
	if (object && (differs_from_ours(mapper->task, "root") ||
		       differs_from_ours(mapper->task, "ns/mnt"))) {
		AUTO_CLOSE int root_fd = proc_open(mapper->task, "root", O_PATH);

		if (root_fd >= 0)
			debug_files_attach(object, root_fd);
	}
	errno = is_elf ? EINVAL : ENOEXEC;
	return object;
}

struct object *mapped_vdso_read(const struct mapping *mapping, struct task task)
{
	uint8_t image[64 << 10];
	size_t size = MIN(mapping->end - mapping->start, sizeof(image));
	AUTO_CLOSE int fd = proc_open(task, "mem", O_RDONLY);
	struct object *object = NULL;

	if (pread(fd, image, size, (off_t)mapping->start) == (ssize_t)size)
		error_destroy(
			object_from_memory((struct bytes){ image, size }, mapping->path, &object));
	return object;
}
