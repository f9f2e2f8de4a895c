/* Spins below a frame of variable size and great alignment, which gcc describes by expressions. */
#include "../spin.h"

static FRAME void leaf(const volatile char *first, const volatile char *second)
{
	spin(0.3 + *first + *second);
}

static FRAME void realigned(size_t size_bytes)
{
	volatile char aligned[256] __attribute__((aligned(256))) = { 0 };
	volatile char *variable = __builtin_alloca(size_bytes);

	variable[0] = 0;
	leaf(aligned, variable);
}

int main(int argc, char **argv __attribute__((unused)))
{
	realigned(100 * (size_t)argc);
	return 0;
}
