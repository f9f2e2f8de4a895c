/*
 * moved_text HOW SECONDS: puts anonymous pages in place of its own code, as loaders of huge pages
 * do. Built with -DMOVER, this is the library that does the moving.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

void move(char *start, size_t size, const char *how);

#ifdef MOVER
void move(char *start, size_t size, const char *how)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *copy = memcpy(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0), start, size);

	if (mmap(start, size, PROT_READ | PROT_WRITE | PROT_EXEC, flags | MAP_FIXED, -1, 0) !=
	    start)
		abort();
	/* Long enough for a profiler to find the pages empty. */
	if (strcmp(how, "slowly") == 0)
		usleep(300000);
	/* It has run already. */
	if (strcmp(how, "altered") == 0)
		copy[(char *)__builtin_return_address(0) - start - 8] ^= 1;
	memcpy(start, copy, size);
	mprotect(start, size, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(start, start + size);
}
#else
extern char etext[];
extern char _start[]; /* NOLINT(*-reserved-identifier,cert-dcl*) */

static FRAME void inner(double seconds)
{
	spin(seconds);
}

static FRAME void outer(double seconds)
{
	inner(seconds);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	char *start = _start - (size_t)_start % getpagesize();

	move(start, (etext - start + getpagesize() - 1) & -getpagesize(), argv[1]);
	puts("moved");
	fflush(stdout);
	outer(number_argument(argc, argv, 2, 0.5));
	return 0;
}
#endif
