/* Spins below argv[1] frames, each with a buffer of argv[2] bytes of which it touches one. */
#include "../spin.h"

static FRAME void leaf(void)
{
	spin(0.3);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static FRAME void descend(int depth, size_t buffer_bytes)
{
	volatile char *buffer = __builtin_alloca(buffer_bytes);

	buffer[0] = 1;
	if (depth > 1)
		descend(depth - 1, buffer_bytes);
	else
		leaf();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	descend((int)number_argument(argc, argv, 1, 1), (size_t)number_argument(argc, argv, 2, 1));
	return 0;
}
