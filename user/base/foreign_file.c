#include "base/foreign_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/errand.h"
#include "base/regular_file.h"
#include "base/table.h"
#include "base/thread.h"

/* Before Linux 6.8, the numbers of a mount and of its device may both pass to another. */
#define MOUNT_MEMORY_NS (60 * NS_PER_SECOND)
#define COPY_NAME "remote file"

enum {
	STATX_UNIQUE_MOUNT_ID = 0x4000,
	MOUNT_SLOTS = 256,
	COPY_BLOCK_BYTES = 128 << 10,
};

struct mount_type {
	uint64_t place;
	int64_t asked_ns;
	struct statfs status;
};

/* A mount's type is the same for every caller. */
static pthread_mutex_t mounts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mount_type mounts[MOUNT_SLOTS];

static bool is_remote(const struct statfs *status)
{
	/* The last four are Lustre, GPFS, BeeGFS and VirtualBox's shared folders. */
	static const uint32_t types[] = { FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,
					  SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, V9FS_MAGIC,
					  AFS_FS_MAGIC,	    AFS_SUPER_MAGIC,  0x0bd00bd0,
					  0x47504653,	    0x19830326,	      0x786f4256 };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)status->f_type == types[i])
			return true;
	return false;
}

/* Also gives a number for the file's mount. */
static bool read_status(int fd, const char *path, struct stat *status, uint64_t *place)
{
	struct statx got;

	if (statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_UNIQUE_MOUNT_ID, &got))
		return false;
	*status = (struct stat){ .st_dev = makedev(got.stx_dev_major, got.stx_dev_minor),
				 .st_ino = got.stx_ino,
				 .st_mode = got.stx_mode,
				 .st_uid = got.stx_uid,
				 .st_size = (off_t)got.stx_size,
				 .st_mtim = { got.stx_mtime.tv_sec, got.stx_mtime.tv_nsec },
				 .st_ctim = { got.stx_ctime.tv_sec, got.stx_ctime.tv_nsec } };
	*place = hash_bytes((uint64_t[]){ status->st_dev, got.stx_mnt_id }, 2 * sizeof(uint64_t));
	return true;
}

bool foreign_file_status(int path_fd, struct stat *status)
{
	return read_status(path_fd, "", status, &(uint64_t){ 0 });
}

struct type_errand {
	struct errand errand;
	struct mount_type type;
};

static int ask_type(struct errand *errand)
{
	return (int)syscall(SYS_fstatfs, errand->fds[0],
			    &((struct type_errand *)errand)->type.status);
}

/* Stores `type` if it was just asked for; otherwise fills it in, if it is known. */
static bool exchange_type(struct mount_type *type)
{
	struct mount_type *slot = &mounts[type->place % MOUNT_SLOTS];
	WHILE_LOCKED(&mounts_lock);

	if (type->asked_ns)
		*slot = *type;
	if (slot->place != type->place ||
	    clock_ns(CLOCK_MONOTONIC) - slot->asked_ns > MOUNT_MEMORY_NS)
		return false;
	*type = *slot;
	return true;
}

static bool find_type(int fd, const char *name, struct stat *status, struct mount_type *type)
{
	*type = (struct mount_type){ 0 };
	if (!read_status(fd, "", status, &type->place))
		return false;
	if (exchange_type(type))
		return true;
	struct type_errand asking = { { ask_type, { fd, -1 }, status->st_dev, name }, *type };

	if (errand_run(&asking.errand))
		return false;
	*type = asking.type;
	type->asked_ns = clock_ns(CLOCK_MONOTONIC);
	return exchange_type(type);
}

static int open_location(int root_fd, const char *path, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = resolve | RESOLVE_NO_MAGICLINKS |
					   (root_fd == AT_FDCWD ? 0 : RESOLVE_IN_ROOT) };

	return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

bool foreign_file_cached_status(const char *path, struct stat *status)
{
	AUTO_CLOSE int fd = open_location(AT_FDCWD, path, RESOLVE_CACHED);

	return fd >= 0 && foreign_file_status(fd, status);
}

/* A message of one descriptor. */
union passed_fd {
	struct cmsghdr header;
	struct {
		char before[CMSG_LEN(0)];
		int fd;
	};
};

static int pass_location(struct errand *errand)
{
	union passed_fd passed = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &passed, .msg_controllen = sizeof(passed) };

	passed.fd = open_location(errand->fds[0], errand->name, 0);
	return passed.fd < 0 || syscall(SYS_sendmsg, errand->fds[1], &message, 0) < 0 ? -1 : 0;
}

/* There is no telling which mount on the way has stalled, so two levels of the path stand for it.
 */
static uint64_t place_of_path(const char *path)
{
	const char *end = path;

	for (int level = 0; level < 2 && *end; level++)
		end = strchrnul(end + 1, '/');
	return hash_bytes(path, end - path);
}

static int find_by_errand(int root_fd, const char *path)
{
	union passed_fd passed = { .fd = -1 };
	struct msghdr message = { .msg_control = &passed, .msg_controllen = sizeof(passed) };
	int link[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, link))
		return -1;
	AUTO_CLOSE int near_end = link[0];
	AUTO_CLOSE int far_end = link[1];
	struct errand errand = { pass_location, { root_fd, far_end }, place_of_path(path), path };

	if (errand_run(&errand) || recvmsg(near_end, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0)
		return -1;
	return passed.fd;
}

int foreign_file_find(int root_fd, const char *path)
{
	int fd = open_location(root_fd, path, RESOLVE_CACHED);

	if (fd >= 0 || errno != EAGAIN)
		return fd;
	AUTO_CLOSE int own_fd =
		root_fd == AT_FDCWD ? open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) : -1;
	struct mount_type type;
	struct stat status;

	if (!find_type(root_fd == AT_FDCWD ? own_fd : root_fd, path, &status, &type))
		return -1;
	if (!is_remote(&type.status) &&
	    ((fd = open_location(root_fd, path, RESOLVE_NO_XDEV)) >= 0 || errno != EXDEV))
		return fd;
	return find_by_errand(root_fd, path);
}

struct copy_errand {
	struct errand errand;
	char link[32];
	off_t limit_bytes;
};

static int copy_rest(struct errand *errand)
{
	const struct copy_errand *copy = (struct copy_errand *)errand;
	long from = syscall(SYS_openat, AT_FDCWD, copy->link, O_RDONLY | O_NONBLOCK);
	long to = errand->fds[1], done = syscall(SYS_lseek, to, 0, SEEK_END), got;
	char block[COPY_BLOCK_BYTES];
	struct stat status;

	if (from < 0 || syscall(SYS_fstat, from, &status))
		return -1;
	errno = EFBIG;
	while ((got = syscall(SYS_pread64, from, block, sizeof(block), done)) > 0)
		if (status.st_size > copy->limit_bytes || (done += got) > copy->limit_bytes ||
		    syscall(SYS_write, to, block, got) != got)
			return -1;
	return got ? -1
		   : (int)syscall(SYS_utimensat, to, NULL,
				  (struct timespec[]){ status.st_mtim, status.st_mtim }, 0);
}

/* The rest of the first line of a file that has `label` in it, for the caller to free. */
static char *find_line(const char *path, const char *label)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char line[PATH_MAX], *found;

	while (file && fgets(line, sizeof(line), file))
		if ((found = strstr(line, label)))
			return xstrndup(found + strlen(label),
					strcspn(found + strlen(label), "\n"));
	return xstrdup("");
}

/* Together, the copies may take half of what the machine, or our cgroup, can spare. */
static off_t room_for_copy_bytes(void)
{
	AUTO_FREE char *available_kib = find_line("/proc/meminfo", "MemAvailable:");
	AUTO_FREE char *cgroup = find_line("/proc/self/cgroup", "0::");
	AUTO_FREE char *limit_path = cgroup_file(cgroup, "memory.max");
	AUTO_FREE char *limit = find_line(limit_path, "");
	off_t room = MIN(strtoll(available_kib, NULL, 10) * 1024,
			 strtoll(limit, NULL, 10) ?: INT64_MAX) /
		     2;
	CLEANUP(fclosep) FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX], *dash;

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "/memfd:" COPY_NAME)) {
			off_t start = strtoll(line, &dash, 16);

			room -= strtoll(dash + 1, NULL, 16) - start;
		}
	return room;
}

static bool add_to_copy(int path_fd, int fd, const struct stat *status, const char *name)
{
	struct copy_errand copy = { { copy_rest, { path_fd, fd }, status->st_dev, name },
				    .limit_bytes = room_for_copy_bytes() };

	snprintf(copy.link, sizeof(copy.link), "/proc/self/fd/%d", path_fd);
	return errand_run(&copy.errand) == 0;
}

int foreign_file_read(int path_fd, const char *name)
{
	struct mount_type type;
	struct stat status;

	if (path_fd < 0 || !find_type(path_fd, name, &status, &type))
		return -1;
	if (!is_remote(&type.status) || !S_ISREG(status.st_mode))
		return regular_file_reopen(path_fd, &status, &type.status);
	AUTO_CLOSE int fd = memfd_create(COPY_NAME, MFD_CLOEXEC);

	return fd >= 0 && add_to_copy(path_fd, fd, &status, name) && lseek(fd, 0, SEEK_SET) == 0
		       ? take_fd(&fd)
		       : -1;
}

int foreign_file_open(int root_fd, const char *path)
{
	AUTO_CLOSE int path_fd = foreign_file_find(root_fd, path);

	return foreign_file_read(path_fd, path);
}

bool foreign_file_catch_up(int path_fd, int fd, const char *name)
{
	struct stat file, held;

	return foreign_file_status(path_fd, &file) && foreign_file_status(fd, &held) &&
	       (file.st_dev == held.st_dev || file.st_size <= held.st_size ||
		add_to_copy(path_fd, fd, &file, name));
}
