/* Shared by the programs that tests record. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* A function that keeps its own frame and its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* After a call, stops the compiler from turning it into a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

ALWAYS_INLINE double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Uses this much of the thread's CPU time, nearly all of it in the caller's own frame. */
ALWAYS_INLINE void spin(double seconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 200000; i++)
			__asm__ volatile("");
}

ALWAYS_INLINE double number_argument(int argc, char **argv, int index, double otherwise)
{
	return index < argc ? strtod(argv[index], NULL) : otherwise;
}
