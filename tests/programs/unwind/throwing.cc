// Throws through frames with destructors, for argv[1] seconds.
#include <cstdio>
#include <stdexcept>
#include <string>

#include "../spin.h"

static FRAME void thrower(const std::string &text)
{
	throw std::runtime_error(text);
}

static FRAME void middle(int depth)
{
	std::string text(40, 'x');

	if (depth)
		middle(depth - 1);
	thrower(text);
}

static FRAME void catcher()
{
	try {
		middle(2);
	} catch (const std::exception &) {
		NO_TAIL_CALL();
	}
}

int main(int argc, char **argv)
{
	double seconds = number_argument(argc, argv, 1, 0.5);

	for (int round = 0; seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds; round++) {
		catcher();
		if (!round && (puts("throwing") < 0 || fflush(stdout)))
			return 1;
	}
	return 0;
}
