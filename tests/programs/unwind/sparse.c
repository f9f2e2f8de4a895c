/* A thread with a mebibyte of stack that it never touches, as each of Ruby's has. */
#include <alloca.h>
#include <pthread.h>

#include "../spin.h"

static FRAME void leaf(void *unused)
{
	__asm__ volatile("" : : "r"(unused));
	spin(0.3);
}

static FRAME void *worker(void *size)
{
	leaf(alloca(*(size_t *)size));
	NO_TAIL_CALL();
	return NULL;
}

int main(void)
{
	size_t size_bytes = 1 << 20;
	pthread_t thread;

	return pthread_create(&thread, NULL, worker, &size_bytes) || pthread_join(thread, NULL);
}
