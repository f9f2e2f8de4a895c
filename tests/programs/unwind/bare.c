/* A 32-bit x86 program that needs no C library. */
#define FRAME __attribute__((noinline))

void _start(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static FRAME void leaf(void)
{
	for (volatile int i = 0; i < 400000000; i++)
		continue;
}

static FRAME void outer(void)
{
	leaf();
	__asm__ volatile("");
}

void _start(void)
{
	outer();
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
