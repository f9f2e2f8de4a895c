/* An allocator of addresses with no memory behind them, so that very many blocks can be live. */
#include <stddef.h>
#include <stdint.h>

enum {
	BLOCK_COUNT = 70000,
	BLOCK_BYTES = 1 << 20
};

static volatile uintptr_t next = BLOCK_BYTES;

/* Weak, so that no compiler looks inside them from their callers. */
__attribute__((weak)) void *je_malloc(size_t size)
{
	return size ? (void *)(next += size) : NULL;
}

__attribute__((weak)) void je_free(void *block)
{
	if (block)
		next = next + 0;
}

int main(void)
{
	static void *blocks[BLOCK_COUNT];

	for (int i = 0; i < BLOCK_COUNT; i++)
		blocks[i] = je_malloc(BLOCK_BYTES);
	for (int i = 0; i < BLOCK_COUNT; i++)
		je_free(blocks[i]);
	return 0;
}
