/* Prints the time that a malloc() and a free() take together; as C++, `new` and `delete`. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	PAIRS = 100000
};

static void *volatile block;

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(void)
{
	double start_ns = now_ns();

	for (int i = 0; i < PAIRS; i++)
#ifdef __cplusplus
		operator delete(block = operator new(64));
#else
		free(block = malloc(64));
#endif
	printf("pair ns: %.1f\n", (now_ns() - start_ns) / PAIRS);
	return 0;
}
