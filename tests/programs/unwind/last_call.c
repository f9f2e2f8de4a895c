/* Spins in last_call.S until a timer ends the process. */
#include <signal.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <unistd.h>

#include "../spin.h"

_Noreturn void ends_in_call(void);

static void finish(int number __attribute__((unused)))
{
	_exit(0);
}

int main(void)
{
#ifdef __aarch64__
	/* The test is of signed return addresses, so a processor that signs none fails it. */
	if (!(getauxval(AT_HWCAP) & HWCAP_PACA))
		return 1;
#endif
	signal(SIGPROF, finish);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 300000 }, NULL);
	ends_in_call();
}
