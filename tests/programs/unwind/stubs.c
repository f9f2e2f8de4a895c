/* Spends its time in the vDSO, in linkage tables, in prologues and epilogues, and in the kernel. */
#include <unistd.h>

#include "../spin.h"

static FRAME void caller(void)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.4;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100; i++) {
			seconds_on(CLOCK_MONOTONIC);
			strtol("1", NULL, 10);
			(void)getpagesize();
		}
}

int main(void)
{
	caller();
	return 0;
}
