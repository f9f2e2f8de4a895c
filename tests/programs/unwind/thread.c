/* Spins in a second thread. */
#include <pthread.h>

#include "../spin.h"

static FRAME void leaf(void)
{
	spin(0.3);
}

static FRAME void *worker(void *unused)
{
	leaf();
	NO_TAIL_CALL();
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	return pthread_join(thread, NULL);
}
