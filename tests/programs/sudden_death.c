/*
 * Preloaded, it kills the process at the step that $DEATH names, such as "rename 5". Steps are
 * counted before and after each call. Each window that a store takes is also linked into account/.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(const char *call)
{
	static long count;
	const char *death = getenv("DEATH");

	if (death && strncmp(death, call, strlen(call)) == 0 &&
	    ++count == strtol(death + strlen(call), NULL, 10))
		raise(SIGKILL);
}

int rename(const char *old, const char *new)
{
	char copy[256];

	step("rename");
	if (renameat(AT_FDCWD, old, AT_FDCWD, new))
		return -1;
	snprintf(copy, sizeof(copy), "account/%s", basename(new));
	if (strstr(new, "ms.jslb.gz") && link(new, copy))
		abort();
	step("rename");
	return 0;
}

int unlinkat(int fd, const char *name, int flag)
{
	step("unlink");
	int result = (int)syscall(SYS_unlinkat, fd, name, flag);

	step("unlink");
	return result;
}
