/* A little of all that a report has a section for: CPU time, waits, wake-ups and markers. */
#include <pthread.h>
#include <semaphore.h>

#include "plumbline/marker.h"
#include "spin.h"

enum {
	REQUEST_COUNT = 5
};

static FRAME void parse(void)
{
	spin(0.01);
}

static FRAME void serve(void)
{
	PLUMBLINE_SCOPE("Request", "/index");
	parse();
	spin(0.005);
}

static void *worker(void *requests)
{
	for (int i = 0; i < REQUEST_COUNT; i++) {
		sem_wait(requests);
		serve();
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;
	sem_t requests;

	sem_init(&requests, 0, 0);
	pthread_create(&thread, NULL, worker, &requests);
	for (int i = 0; i < REQUEST_COUNT; i++) {
		nanosleep(&(struct timespec){ .tv_nsec = 100000000 }, NULL);
		sem_post(&requests);
	}
	return pthread_join(thread, NULL);
}
