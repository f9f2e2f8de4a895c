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
	} else { /* "timed" COMMAND... */
		status = run_command(argv + 2);
		printf("workload cpu: %f\n",
		       cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
	}
	return status;
}
