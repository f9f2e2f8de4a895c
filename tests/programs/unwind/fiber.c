/* Spins on a stack from the heap, made by makecontext() or, if argv[1] is 1, by planted.S. */
#include <ucontext.h>

#include "../spin.h"

enum {
	STACK_BYTES = 256 << 10
};

/* Runs a function on another stack, and exits when it returns. */
void start_planted(void (*function)(void), char *stack_top);

static FRAME void leaf(void)
{
	spin(0.3);
}

static FRAME void fiber_main(void)
{
	leaf();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	char *stack = malloc(STACK_BYTES);
	ucontext_t own, fiber;

	if (number_argument(argc, argv, 1, 0))
		start_planted(fiber_main, stack + STACK_BYTES);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
	fiber.uc_link = &own;
	makecontext(&fiber, fiber_main, 0);
	swapcontext(&own, &fiber);
	free(stack);
	return 0;
}
