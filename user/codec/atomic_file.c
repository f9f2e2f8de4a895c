#include "codec/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/directory.h"
#include "base/text.h"

#define HIDDEN_PREFIX ".plumbline-unfinished-"

static const char *remedy(int errno_value)
{
	switch (errno_value) {
	case ENOENT:
	case ENOTDIR:
		return "create its directory, or choose another";
	case ENOSPC:
	case EDQUOT:
		return "free some space, or choose another file system";
	case EACCES:
	case EPERM:
	case EROFS:
		return "choose a place where you may write (under sudo, without root's rights)";
	default:
		return "choose another path";
	}
}

static struct error *cannot_write(const struct atomic_file *file, int errno_value)
{
	return error_advise(error_errno(errno_value, "cannot write %s", file->path), "%s",
			    remedy(errno_value));
}

static struct error *check_replaceable(const struct atomic_file *file)
{
	uid_t writer = setfsuid(-1);
	struct stat old, directory;

	if (lstat(file->path, &old))
		return errno == ENOENT ? NULL : cannot_write(file, errno);
	if (!S_ISREG(old.st_mode))
		return error_new("cannot write %s: it is %s; remove it, or choose another name",
				 file->path,
				 S_ISLNK(old.st_mode) ? "a symbolic link" : "not a regular file");
	/* In a directory such as /tmp, the rename would fail only after all the work is done. */
	if (writer && writer != old.st_uid && stat(file->directory, &directory) == 0 &&
	    (directory.st_mode & S_ISVTX) && writer != directory.st_uid)
		return error_new("cannot write %s: it belongs to another user; choose another name",
				 file->path);
	return NULL;
}

/* Yields a descriptor, or -1 with errno set. */
static int create_hidden(struct atomic_file *file)
{
	AUTO_FREE char *path = xasprintf("%s/" HIDDEN_PREFIX "XXXXXX", file->directory);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		file->temporary_path = TAKE(path);
	return fd;
}

struct error *atomic_file_init(struct atomic_file *file, const char *path,
			       enum compression compression)
{
	AUTO_FREE char *copy = xstrdup(path);

	*file = (struct atomic_file){ .fd = -1, .path = path, .directory = xstrdup(dirname(copy)) };
	TRY(check_replaceable(file));
	/* Only through /proc can a file without a name be given one. */
	if (access("/proc/self/fd", F_OK) == 0)
		file->fd = open(file->directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (file->fd < 0)
		file->fd = create_hidden(file);
	if (file->fd < 0)
		return cannot_write(file, errno);
	file->sink = sink_to_file(file->fd, compression);
	return NULL;
}

/* A link cannot replace a file, so the file gets a hidden name first. Fails with errno set. */
static bool link_hidden(struct atomic_file *file)
{
	AUTO_FREE char *source = xasprintf("/proc/self/fd/%d", file->fd);
	AUTO_FREE char *path = xasprintf("%s/" HIDDEN_PREFIX "%08x%08x", file->directory,
					 arc4random(), arc4random());

	if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return false;
	file->temporary_path = TAKE(path);
	return true;
}

struct error *atomic_file_commit(struct atomic_file *file)
{
	if (sink_close(&file->sink))
		return cannot_write(file, file->sink.errno_value);
	if (fsync(file->fd) || (!file->temporary_path && !link_hidden(file)) ||
	    rename(file->temporary_path, file->path))
		return cannot_write(file, errno);
	free(TAKE(file->temporary_path));
	return NULL;
}

void atomic_file_deinit(struct atomic_file *file)
{
	sink_close(&file->sink);
	if (file->temporary_path)
		unlink(file->temporary_path);
	free(file->temporary_path);
	free(file->directory);
	closep(&file->fd);
}

void atomic_file_remove_leftovers(const char *directory)
{
	CLEANUP(closedirp) DIR *listing = opendir(directory);

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (text_starts_with(entry->d_name, HIDDEN_PREFIX))
			unlinkat(dirfd(listing), entry->d_name, 0);
}
