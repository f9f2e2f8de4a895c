/*
 * Does one step for each word of its input, and prints a line after each:
 *
 *	leak	keeps 64 MiB, in blocks of 64 KiB that it touches
 *	hold	the same, until `drop` frees them
 *	mix	takes and frees 128 MiB each in blocks of 256 bytes, 20 kB and 4 MiB, in turn
 *	fork	goes on in a child
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

enum {
	BLOCK_COUNT = 1024,
	BLOCK_BYTES = 64 << 10,
	MIXED_BYTES = 128 << 20,
	ROUNDS = 32,
};

static void *volatile blocks[BLOCK_COUNT], *volatile last;

FRAME void leak(void)
{
	for (int i = 0; i < BLOCK_COUNT; i++)
		last = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
}

FRAME void hold(void)
{
	for (int i = 0; i < BLOCK_COUNT; i++)
		blocks[i] = malloc(BLOCK_BYTES);
}

#define CHURN(name, bytes)                                               \
	FRAME void name(void)                                            \
	{                                                                \
		for (int i = 0; i < MIXED_BYTES / ROUNDS / (bytes); i++) \
			free(last = malloc(bytes));                      \
		last = NULL;                                             \
	}
CHURN(small, 256)
CHURN(medium, 20000)
CHURN(large, (4 << 20))

int main(void)
{
	for (char word[16]; scanf("%15s", word) == 1; puts(word), fflush(stdout)) {
		if (!strcmp(word, "leak"))
			leak();
		if (!strcmp(word, "hold"))
			hold();
		for (int i = 0; !strcmp(word, "drop") && i < BLOCK_COUNT; i++)
			free(blocks[i]);
		for (int i = 0; !strcmp(word, "mix") && i < ROUNDS; i++) {
			small();
			medium();
			large();
		}
		if (!strcmp(word, "fork") && fork())
			_exit(wait(NULL) < 0);
	}
	return 0;
}
