/* Allocates, touches and keeps 48 MiB for one tenant and 16 MiB for another. */
#include <plumbline/marker.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

enum {
	BLOCK_BYTES = 4 << 20
};

static void *volatile last;

FRAME static void hoard(const char *tenant, int block_count)
{
	PLUMBLINE_ATTRIBUTE("tenant", tenant);
	while (block_count--) {
		last = malloc(BLOCK_BYTES);
		memset(last, 1, BLOCK_BYTES);
	}
}

int main(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	sleep(1); /* the profiler learns of this file meanwhile */
	hoard("big", 12);
	hoard("small", 4);
	return 0;
}
