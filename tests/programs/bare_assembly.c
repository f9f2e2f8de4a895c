/*
 * bare_assembly realigned|sized|shared|endless: spins in x86_64 assembly that has no unwind table
 * and no frame pointer, until SIGPROF ends it.
 */
#include <string.h>
#include <sys/time.h>

#include "spin.h"

#define FUNCTION(name, body)                                                                    \
	void name(void);                                                                        \
	__asm__(".text; .p2align 4; .type " #name ", @function;" #name ":" body ";.size " #name \
		", . - " #name)
#define LOOP "mov $200000, %ecx; 1: inc %rbp; dec %ecx; jnz 1b;"

/* The stack pointer is in a scratch register across a call with no convention. */
FUNCTION(realigned, "push %rbp; mov %rsp, %r11; and $-64, %rsp; sub $200, %rsp;"
		    "call helper; mov %r11, %rsp; pop %rbp; ret");
FUNCTION(helper, LOOP "ret");

/* The frame holds its own size. */
FUNCTION(sized, "push %rbp; mov %rsp, %r11; and $31, %r11; add $96, %r11; sub %r11, %rsp; mov "
		"%r11, (%rsp); xor %r11d, %r11d;" LOOP "add (%rsp), %rsp; pop %rbp; ret");

/* Two frames of different sizes share code that jumps on through a register. */
FUNCTION(shallow, "push %rbp; lea 2f(%rip), %r8; jmp shared; 2: pop %rbp; ret");
FUNCTION(deep, "push %rbp; sub $64, %rsp; lea 2f(%rip), %r8; jmp shared;"
	       "2: add $64, %rsp; pop %rbp; ret");
FUNCTION(shared, LOOP "jmp *%r8");

/* Only its symbol shows where this starts. */
FUNCTION(endless, "sub $16, %rsp; 1: inc %rbp; jmp 1b");

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";

	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 400000 }, NULL);
	if (strcmp(shape, "endless") == 0)
		endless();
	for (;;) {
		if (strcmp(shape, "realigned") == 0) {
			realigned();
		} else if (strcmp(shape, "sized") == 0) {
			sized();
		} else {
			shallow();
			deep();
		}
	}
}
