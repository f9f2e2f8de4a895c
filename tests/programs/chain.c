/* Spends argv[1] seconds of CPU time in main, outer, middle, leaf. */
#include "spin.h"

static FRAME void leaf(double seconds)
{
	spin(seconds);
}

static FRAME void middle(double seconds)
{
	leaf(seconds);
	NO_TAIL_CALL();
}

static FRAME void outer(double seconds)
{
	middle(seconds);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	outer(number_argument(argc, argv, 1, 0.3));
	return 0;
}
