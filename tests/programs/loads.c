/* The benchmarks' workloads. argv[1] picks one, and the rest are its arguments. */
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static int depth;
static double seconds;

static FRAME void leaf(void)
{
	spin(seconds);
}

static FRAME void descend(int levels)
{
	volatile char frame[200] = { 0 };

	if (levels > frame[0])
		descend(levels - 1);
	else
		leaf();
	NO_TAIL_CALL();
}

static FRAME void *work(void *unused)
{
	descend(depth);
	return unused;
}

static void run_threads(int count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static int run_command(char **command)
{
	pid_t pid;
	int status = 1;

	if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) == 0)
		waitpid(pid, &status, 0);
	return status != 0;
}

static double cpu_seconds(int who)
{
	struct rusage used;

	getrusage(who, &used);
	return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
	       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

/* The seconds that interrupts take from each second of a loop. A longer gap is another task's turn.
 */
static FRAME double interrupted_share(void)
{
	double start = seconds_on(CLOCK_MONOTONIC), last = start, interrupted = 0, away = 0;

	while (last < start + seconds) {
		double now = seconds_on(CLOCK_MONOTONIC), gap = now - last;

		if (gap > 100e-6)
			away += gap;
		else if (gap > 1e-6)
			interrupted += gap;
		last = now;
	}
	return interrupted / (seconds - away);
}

int main(int argc, char **argv)
{
	int status = 0;

	if (argc < 3)
		return 2;
	if (strcmp(argv[1], "threads") == 0) { /* COUNT DEPTH SECONDS */
		depth = (int)number_argument(argc, argv, 3, 0);
		seconds = number_argument(argc, argv, 4, 0);
		run_threads((int)number_argument(argc, argv, 2, 1));
	} else if (strcmp(argv[1], "repeat") == 0) { /* COUNT COMMAND... */
		for (long left = strtol(argv[2], NULL, 10); left > 0 && !status; left--)
			status = run_command(argv + 3);
	} else if (strcmp(argv[1], "gaps") == 0) { /* SECONDS */
		seconds = number_argument(argc, argv, 2, 1);
		printf("interrupted: %.9f\n", interrupted_share());
	} else { /* "timed" COMMAND... */
		status = run_command(argv + 2);
		printf("workload cpu: %f\n",
		       cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
	}
	return status;
}
