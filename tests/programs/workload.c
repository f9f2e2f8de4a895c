/* Does argv[1] rounds of a fixed amount of work, with argv[2] percent more of it in encode(). */
#include "spin.h"

/* A loop that straddles two cache lines really is slower while a neighbour shares its core. */
#define STAGE FRAME __attribute__((aligned(64)))

ALWAYS_INLINE void work(long steps)
{
	unsigned long value = 1;

	for (long i = 0; i < steps; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static STAGE void parse(long steps)
{
	work(steps);
}

static STAGE void check(long steps)
{
	work(steps);
}

static STAGE void encode(long steps)
{
	work(steps);
}

static STAGE void store(long steps)
{
	work(steps);
}

int main(int argc, char **argv)
{
	long rounds = (long)number_argument(argc, argv, 1, 1000);
	long percent = 100 + (long)number_argument(argc, argv, 2, 0);

	for (long round = 0; round < rounds; round++) {
		/* Rounds differ in length, so that they cannot keep step with the sampler. */
		long unit = 500 + round * 37 % 1000;

		parse(200 * unit);
		check(100 * unit);
		encode(4 * percent * unit);
		store(300 * unit);
	}
	return 0;
}
