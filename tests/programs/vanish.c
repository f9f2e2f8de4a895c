/*
 * Runs the program in argv[2] so that no path leads to it: `memfd` from memory, `delete` after
 * removing it.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = argc > 2 ? open(argv[2], O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		return 1;
	if (strcmp(argv[1], "memfd") == 0) {
		int memory = memfd_create("image", MFD_CLOEXEC);

		sendfile(memory, fd, NULL, 1 << 30);
		fd = memory;
	}
	unlink(argv[2]);
	return fexecve(fd, argv + 2, environ);
}
