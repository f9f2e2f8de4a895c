#include "folder.h"

#include <ftw.h>

#include "test.h"

char *folder_make(void)
{
	char *path = mkdtemp(xstrdup("/tmp/plumbline-XXXXXX"));

	assert_non_null(path);
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

void folder_remove(char **path)
{
	nftw(*path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(*path);
}
