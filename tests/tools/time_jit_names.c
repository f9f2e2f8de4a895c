/*
 * time_jit_names map|dump fresh|reused|scattered: names 1,000 addresses in each of six windows,
 * from a file of a million entries that grows by 1,000 a window. Prints each window's milliseconds
 * of CPU time, and then the index's KiB.
 */
#include "../unit/support/jit_writer.h"
#include "base/clock.h"

enum {
	ENTRIES = 1000000,
	EACH_WINDOW = 1000,
	CODE_BYTES = 512,
	REUSED_PLACES = 40000, /* 20 MB of code */
};

static uint64_t address_of(uint32_t number, const char *order)
{
	uint64_t hash = hash_bytes(&number, sizeof(number));

	if (strcmp(order, "fresh") == 0)
		return (uint64_t)number * CODE_BYTES;
	return hash % (strcmp(order, "reused") == 0 ? REUSED_PLACES : 1 << 30) * CODE_BYTES;
}

int main(int argc, char **argv)
{
	CLEANUP(jit_writer_deinit) struct jit_writer writer;
	uint64_t addresses[EACH_WINDOW];
	uint32_t numbers[EACH_WINDOW], written = 0;

	jit_writer_init(&writer, argc == 3 && strcmp(argv[1], "dump") == 0);
	for (uint32_t window = 0; window < 6 && argc == 3; window++) {
		while (written++ < ENTRIES + window * EACH_WINDOW)
			jit_writer_add(&writer, address_of(written, argv[2]), CODE_BYTES, written,
				       window);
		written--;
		jit_writer_flush(&writer, window);
		for (uint32_t i = 0; i < EACH_WINDOW; i++)
			addresses[i] =
				address_of(1 + window + i * (ENTRIES / EACH_WINDOW), argv[2]);
		int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		jit_writer_ask(&writer, addresses, EACH_WINDOW, window, numbers);
		printf("%.2f ", (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / NS_PER_MS);
		for (uint32_t i = 0; i < EACH_WINDOW; i++)
			if (address_of(numbers[i], argv[2]) != addresses[i])
				return 1;
	}
	printf("%zu\n", writer.file->index->pieces.capacity * sizeof(struct jit_piece) / 1024);
	return argc != 3;
}
