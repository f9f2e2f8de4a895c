/* Forks argv[1] children, a few at a time, each of which spins for argv[2] seconds. */
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
	AT_ONCE = 32
};

static FRAME _Noreturn void child(double seconds)
{
	spin(seconds);
	_exit(0);
}

int main(int argc, char **argv)
{
	int count = (int)number_argument(argc, argv, 1, 1000);

	for (int started = 0; started < count; started++) {
		pid_t pid = fork();

		if (pid < 0)
			return 1;
		if (pid == 0)
			child(number_argument(argc, argv, 2, 0));
		if (started >= AT_ONCE)
			wait(NULL);
	}
	while (wait(NULL) > 0) {
	}
	return 0;
}
