/* Functions with the same code, for a linker to fold, and one function that has two names. */
#include "../spin.h"

FRAME void idle_twin(void)
{
	spin(0.15);
}

FRAME void left_twin(void)
{
	spin(0.15);
}

FRAME void right_twin(void)
{
	spin(0.15);
}

FRAME void single(void)
{
	spin(0.16);
}

void single_alias(void) __attribute__((weak, alias("single")));
void __single(void) __attribute__((alias("single"))); /* NOLINT(*-reserved-identifier,cert-dcl*) */

FRAME void call_left(void)
{
	left_twin();
	NO_TAIL_CALL();
}

FRAME void call_right(void)
{
	right_twin();
	__asm__ volatile("nop");
}

FRAME void call_pointer(void (*volatile function)(void))
{
	function();
	NO_TAIL_CALL();
}

int main(void)
{
	call_left();
	call_right();
	call_pointer(left_twin);
	call_pointer(single_alias);
	return 0;
}
