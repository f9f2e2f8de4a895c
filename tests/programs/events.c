/* events MODE: work whose events, and whose stalls, are known. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum {
	PAGE_BYTES = 4096,
	ROUNDS = 800,
};

ALWAYS_INLINE void touch(size_t pages)
{
	volatile char *memory = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < pages; i++)
		memory[i * PAGE_BYTES] = 1;
	munmap((void *)memory, pages * PAGE_BYTES);
}

/* Together they fault a power of two times, with which a fixed period would keep step. */
FRAME static void touch_many(void)
{
	touch(96);
}

FRAME static void touch_few(void)
{
	touch(32);
}

/* A budget that is spent first come, first served would give this far too large a share. */
FRAME static void touch_first(void)
{
	touch(500);
}

FRAME static void call_first(void)
{
	for (int i = 0; i < 2000; i++)
		munmap(NULL, 0);
}

FRAME static void call_often(void)
{
	for (int i = 0; i < 38000; i++)
		munmap(NULL, 0);
}

FRAME static void nap(void)
{
	for (int i = 0; i < 200; i++)
		usleep(100);
}

FRAME static void compute(int ms)
{
	spin(ms / 1e3);
}

FRAME static void slow_handler(void)
{
	compute(200);
	NO_TAIL_CALL();
}

/* It waits as a library does that reads with a timeout, which is not the loop's own waiting. */
FRAME static void blocking_handler(void)
{
	int ends[2];

	if (!pipe(ends))
		poll(&(struct pollfd){ ends[0], POLLIN }, 1, 400);
	NO_TAIL_CALL();
}

FRAME static void hanging_handler(void)
{
	pause();
	NO_TAIL_CALL();
}

FRAME static void turn(int epoll_fd, int count, int idle_ms)
{
	struct epoll_event event;

	while (count--) {
		if (epoll_fd < 0)
			poll((struct pollfd[]){ { -1 }, { -1 } }, 2, idle_ms);
		else
			epoll_wait(epoll_fd, &event, 1, idle_ms);
	}
}

FRAME static void run_loop(int epoll_fd)
{
	turn(epoll_fd, 1000, 0);
	slow_handler();
	turn(epoll_fd, 2, 200);
	blocking_handler();
	turn(epoll_fd, 1, 0);
	NO_TAIL_CALL();
}

static void *take_over(void *epoll_fd)
{
	turn((long)epoll_fd, 3, 100);
	return NULL;
}

/* While one thread is away, another serves the loop. */
static void share_loop(long epoll_fd)
{
	pthread_t other;

	turn(epoll_fd, 1, 0);
	pthread_create(&other, NULL, take_over, (void *)epoll_fd);
	pthread_join(other, NULL);
	turn(epoll_fd, 1, 0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int epoll_fd = strcmp(mode, "poll") ? epoll_create1(0) : -1;

	if (!strcmp(mode, "faults")) {
		touch_first();
		for (int i = argc > 2 ? strtol(argv[2], NULL, 10) : ROUNDS; i; i--) {
			touch_many();
			touch_few();
		}
	} else if (!strcmp(mode, "calls")) {
		call_first();
		call_often();
	} else if (!strcmp(mode, "naps")) {
		nap();
	} else if (!strcmp(mode, "compute")) {
		compute(strtol(argv[2], NULL, 10));
	} else if (!strcmp(mode, "shared")) {
		share_loop(epoll_fd);
	} else if (!strcmp(mode, "hang")) {
		turn(epoll_fd, 1, 0);
		hanging_handler();
	} else {
		run_loop(epoll_fd);
	}
	return 0;
}
