/* Starts many short-lived children by vfork() and many threads, so that samples fall at their
 * edges. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static FRAME void by_vfork(void)
{
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

static FRAME void *nothing(void *unused)
{
	return unused;
}

static FRAME void by_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, nothing, NULL);
	pthread_join(thread, NULL);
}

int main(void)
{
	double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + 0.4;

	while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end) {
		by_vfork();
		by_thread();
	}
	return 0;
}
