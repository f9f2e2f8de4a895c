#include "base/path_search.h"

#include <string.h>

#include "base/memory.h"

char *path_search(const char *name)
{
	AUTO_FREE char *directories = xstrdup(getenv("PATH") ?: "");

	if (strchr(name, '/') || access(name, F_OK) == 0)
		return xstrdup(name);
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}
