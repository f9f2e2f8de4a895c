/* Spins in a signal handler that interrupted another: on an alternate stack if argv[1] is 1. */
#include <signal.h>
#include <sys/time.h>

#include "../spin.h"

static volatile sig_atomic_t is_done;

static FRAME void inner_handler(int number __attribute__((unused)))
{
	spin(0.3);
	is_done = 1;
}

static FRAME void outer_handler(int number __attribute__((unused)))
{
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

/* It has no frame, so on aarch64 its caller is only in the link register that the kernel saved. */
static FRAME void interrupted(void)
{
	while (!is_done)
		continue;
}

int main(int argc, char **argv)
{
	stack_t stack = { .ss_sp = malloc(1 << 17), .ss_size = 1 << 17 };
	int flags = number_argument(argc, argv, 1, 0) ? SA_ONSTACK : 0;

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = inner_handler }, NULL);
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = outer_handler, .sa_flags = flags },
		  NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 30000 }, NULL);
	interrupted();
	return 0;
}
