#include <pthread.h>

#include "../../spin.h"

void backInGo(int depth);
void enter_c(int depth);
void enter_thread(void);

/* These move the runtime's own thread-local variable from its usual place. */
__thread long neighbours[3];

FRAME void enter_c(int depth)
{
	if (depth)
		backInGo(depth);
	else
		spin(0.3);
	neighbours[depth]++;
}

static FRAME void *c_thread(void *unused)
{
	backInGo(1);
	NO_TAIL_CALL();
	return unused;
}

void enter_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
