#include "base/directory.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

struct error *directory_make(const char *path, mode_t mode)
{
	AUTO_FREE char *copy = xstrdup(path);
	const char *parent = dirname(copy);

	if (access(parent, F_OK) && errno == ENOENT && strcmp(parent, path) != 0)
		TRY(directory_make(parent, 0755));
	if (mkdir(path, mode) && errno != EEXIST)
		return error_errno(errno, "cannot make the directory %s", path);
	return NULL;
}
