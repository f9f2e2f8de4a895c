/* Ways of waiting. argv[1] picks one, and argv[2] says how much of it. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

enum {
	MIB = 1 << 20
};

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t each_holds_one;
static int requests[2], replies[2];

/* Defines a function that sleeps, and adds the time that this really took to a total. */
#define NAP(name, microseconds)                                \
	static FRAME void name(double *total)                  \
	{                                                      \
		double start = seconds_on(CLOCK_MONOTONIC);    \
                                                               \
		usleep(microseconds);                          \
		*total += seconds_on(CLOCK_MONOTONIC) - start; \
	}
NAP(rest, 30000)
NAP(short_nap, 40)
NAP(long_nap, 25000)

static FRAME void compute(void)
{
	spin(0.01);
}

/* Each round computes, rests and takes 1 MiB. Prints the seconds at rest. */
static void duty(long rounds)
{
	double rested = 0;

	while (rounds--) {
		compute();
		rest(&rested);
		if (mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			 0) == MAP_FAILED)
			abort();
	}
	printf("%f\n", rested);
}

/* A storm of short sleeps, with long ones from the same depth of stack. Prints both totals. */
static void mixed(long rounds)
{
	double in_short = 0, in_long = 0;

	prctl(PR_SET_TIMERSLACK, 1);
	while (rounds--) {
		for (int i = 0; i < 400; i++)
			short_nap(&in_short);
		long_nap(&in_long);
	}
	printf("%f %f\n", in_short, in_long);
}

/* Defines a thread that takes one lock, and then waits for ever for the other. */
#define LOCKER(name, own)                                  \
	static FRAME void *name(void *unused)              \
	{                                                  \
		pthread_setname_np(pthread_self(), #name); \
		pthread_mutex_lock(&locks[own]);           \
		pthread_barrier_wait(&each_holds_one);     \
		pthread_mutex_lock(&locks[!(own)]);        \
		return unused;                             \
	}
LOCKER(left, 0)
LOCKER(right, 1)

static FRAME void *serve(void *unused)
{
	char byte;

	pthread_setname_np(pthread_self(), "server");
	while (read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1)
		;
	return unused;
}

static FRAME void ask(long rounds, long pause_us)
{
	char byte = 0;

	while (rounds-- && write(requests[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1)
		if (pause_us)
			usleep(pause_us);
}

static FRAME void *doze(void *unused)
{
	pause();
	return unused;
}

static void start(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
}

/* Tells whoever reads our output that the threads are in place, and stays. */
static void linger(void)
{
	usleep(100000);
	puts("ready");
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	long amount = (long)number_argument(argc, argv, 2, 1);

	if (argc < 2 || pipe(requests) || pipe(replies))
		return 1;
	if (strcmp(argv[1], "duty") == 0) {
		duty(amount);
	} else if (strcmp(argv[1], "mixed") == 0) {
		mixed(amount);
	} else if (strcmp(argv[1], "deadlock") == 0) {
		pthread_barrier_init(&each_holds_one, NULL, 2);
		start(left);
		start(right);
		linger();
	} else if (strcmp(argv[1], "sleepers") == 0) {
		while (amount--)
			start(doze);
		linger();
	} else {
		start(serve);
		ask(amount, (long)number_argument(argc, argv, 3, 0));
		if (strcmp(argv[1], "storm-then-stop") == 0)
			linger();
	}
	return 0;
}
