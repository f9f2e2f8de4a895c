/* Sleeps on a stack in the file argv[1], of which only the pages in use are in memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	STACK_BYTES = 64 << 10
};

static int fd;

static void doze(void)
{
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(creat("ready", 0600));
	pause();
}

int main(int argc, char **argv)
{
	ucontext_t fiber;

	fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	getcontext(&fiber);
	fiber.uc_stack.ss_size = STACK_BYTES;
	fiber.uc_stack.ss_sp =
		mmap(NULL, 2 * (size_t)STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	makecontext(&fiber, doze, 0);
	return setcontext(&fiber);
}
