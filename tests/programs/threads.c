/*
 * Threads and processes that come and go in awkward ways. argv[1] picks one; each does its work in
 * a function of its own, so that a test can tell them apart.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char **arguments;

static FRAME void named_work(void)
{
	spin(0.1);
}

static FRAME void *take_name(void *name)
{
	pthread_setname_np(pthread_self(), "earlier");
	pthread_setname_np(pthread_self(), name);
	named_work();
	return NULL;
}

static FRAME void *outlive_main(void *unused)
{
	spin(strtod(arguments[2], NULL));
	return unused;
}

static FRAME void *exec_from_thread(void *unused)
{
	spin(0.1);
	execv(arguments[2], arguments + 2);
	return unused;
}

static FRAME void forked_work(void)
{
	spin(0.2);
}

static FRAME void *fork_from_thread(void *unused)
{
	if (fork() == 0) {
		forked_work();
		_exit(7);
	}
	wait(NULL);
	return unused;
}

static void run_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, argument);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	arguments = argv;
	if (strcmp(argv[1], "names") == 0) {
		for (int i = 2; i < argc; i++)
			run_thread(take_name, argv[i]);
	} else if (strcmp(argv[1], "main-exits") == 0) {
		pthread_create(&thread, NULL, outlive_main, NULL);
		pthread_exit(NULL);
	} else {
		run_thread(strcmp(argv[1], "exec") == 0 ? exec_from_thread : fork_from_thread,
			   NULL);
	}
	return 0;
}
