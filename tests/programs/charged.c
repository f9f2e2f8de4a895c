/*
 * Work that is hard to sample fairly. argv[1] picks a kind, and argv[2] gives its CPU seconds. Each
 * prints figures in milliseconds by the kernel's account.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "spin.h"

enum {
	BIG_FRAME_BYTES = 900 << 10,
	MAPPED_BYTES = 256 << 10,
	SLEEPER_COUNT = 1000
};

static double used(void)
{
	return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static FRAME void count(int rounds)
{
	for (int i = 0; i < rounds; i++)
		__asm__ volatile("");
}

static FRAME void shallow(int rounds, int naps)
{
	count(rounds);
	if (naps)
		usleep(1);
	NO_TAIL_CALL();
}

static FRAME void deep(int rounds, int naps)
{
	char buffer[BIG_FRAME_BYTES];
	static int is_present;

	if (!is_present++)
		memset(buffer, 1, sizeof(buffer));
	count(rounds);
	if (naps)
		usleep(1);
	__asm__ volatile("" ::"r"(buffer) : "memory");
}

/* The turns are shorter than the gaps between thinned samples. Prints the time under each. */
static void alternate(double seconds)
{
	double deep_seconds = 0;

	while (used() < seconds) {
		shallow(500000 + (int)(lrand48() % 2000000), 0);
		double start = used();

		deep(200000 + (int)(lrand48() % 600000), 0);
		deep_seconds += used() - start;
	}
	printf("%f %f\n", (used() - deep_seconds) * 1e3, deep_seconds * 1e3);
}

/* System calls that the kernel may not interrupt for another thread. */
static FRAME void map(void)
{
	munmap(mmap(NULL, MAPPED_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
		    0),
	       MAPPED_BYTES);
}

/* Naps of one length, or with slack, would fall into step with the sampler's timer. */
static FRAME void fidget(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	count(20000);
	usleep(10 + lrand48() % 60);
}

/* The same work in long turns under either frame. Prints the time under each. */
static void take_turns(double seconds, int naps)
{
	double seconds_under[2] = { 0 };

	for (int turn = 0; turn % 2 || used() < seconds; turn++) {
		double start = used();

		for (int i = 0; i < 300; i++)
			(turn % 2 ? deep : shallow)(300000, naps);
		seconds_under[turn % 2] += used() - start;
	}
	printf("%f %f\n", seconds_under[0] * 1e3, seconds_under[1] * 1e3);
}

static int own_socket(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size) ||
	    connect(fd, (struct sockaddr *)&address, size))
		exit(1);
	return fd;
}

/* Spends much of its time with soft interrupts held back, and then runs them. */
static void flood(double seconds)
{
	int fd = own_socket();

	while (used() < seconds)
		for (int i = 0; i < 100; i++)
			send(fd, "", 1, 0);
}

/* A socket's time-out is a timer that fires in a soft interrupt. */
static void time_out(double seconds)
{
	int fd = own_socket();
	char byte;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, 1 }, sizeof(struct timeval));
	for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
		recv(fd, &byte, 1, 0);
}

static FRAME void *doze(void *unused)
{
	pause();
	return unused;
}

/* Starts threads that sleep for good, evenly over `seconds` or more, and stays. */
static void start_sleepers(double seconds)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (int i = 0; i < SLEEPER_COUNT; i++) {
		pthread_create(&thread, &small, doze, NULL);
		usleep((useconds_t)(seconds * 1e6 / SLEEPER_COUNT));
	}
	pause();
}

static void repeat(void (*step)(void), double seconds)
{
	while (used() < seconds)
		step();
	printf("%f\n", used() * 1e3);
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	double seconds = number_argument(argc, argv, 2, 1);

	if (strcmp(kind, "alternate") == 0)
		alternate(seconds);
	else if (strcmp(kind, "map") == 0)
		repeat(map, seconds);
	else if (strcmp(kind, "fidget") == 0)
		repeat(fidget, seconds);
	else if (strcmp(kind, "turns") == 0)
		take_turns(seconds, 0);
	else if (strcmp(kind, "turns-with-naps") == 0)
		take_turns(seconds, 1);
	else if (strcmp(kind, "flood") == 0)
		flood(seconds);
	else if (strcmp(kind, "time-out") == 0)
		time_out(seconds);
	else if (strcmp(kind, "sleepers") == 0)
		start_sleepers(seconds);
	else
		return 1;
	return 0;
}
