/* Names from a JIT compiler's file, window after window, against a plain array of the truth. */
#include "support/jit_writer.h"
#include "support/test.h"

enum {
	SPACE_BYTES = 1 << 21,
	ASKED = 300,
};

static uint64_t bytes_read(void)
{
	FILE *file = fopen("/proc/thread-self/io", "re");
	char line[64] = "";

	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return strtoull(line + strlen("rchar:"), NULL, 10);
}

static void check_windows(bool is_dump, uint32_t entries_a_window, uint32_t size_limit_bytes)
{
	CLEANUP(jit_writer_deinit) struct jit_writer writer;
	AUTO_FREE uint32_t *truth = xcalloc(SPACE_BYTES + size_limit_bytes, sizeof(*truth));
	uint64_t seed = 1, addresses[ASKED];
	uint32_t number = 0, numbers[ASKED];

	jit_writer_init(&writer, is_dump);
	for (int64_t time_ns = 10; time_ns <= 50; time_ns += 10) {
		for (uint32_t i = 0; i < entries_a_window; i++) {
			uint32_t start = random_below(&seed, SPACE_BYTES);
			uint32_t size = random_below(&seed, size_limit_bytes);

			jit_writer_add(&writer, start, size, ++number, time_ns);
			while (size--)
				truth[start + size] = number;
		}
		jit_writer_flush(&writer, time_ns);
		for (size_t i = 0; i < ASKED; i++)
			addresses[i] = random_below(&seed, SPACE_BYTES);
		jit_writer_ask(&writer, addresses, ASKED, time_ns, numbers);
		for (size_t i = 0; i < ASKED; i++)
			assert_int_equal(numbers[i], truth[addresses[i]]);
		assert_true(writer.file->index->pieces.capacity <= 1 + ftell(writer.out) / 1024UL);
	}
	assert_int_equal(writer.file->index->end_offset, ftell(writer.out));
}

TEST(each_window_has_the_latest_names_however_code_overlaps)
{
	for (int is_dump = 0; is_dump < 2; is_dump++) {
		check_windows(is_dump, 200, 8192);
		check_windows(is_dump, 9000, 2048);
		check_windows(is_dump, 9000, 64);
	}
}

TEST(a_later_window_reads_little_of_a_long_file)
{
	for (int is_dump = 0; is_dump < 2; is_dump++) {
		CLEANUP(jit_writer_deinit) struct jit_writer writer;
		uint64_t addresses[] = { 6400, 640000 }, before = 0;
		uint32_t numbers[2];

		jit_writer_init(&writer, is_dump);
		for (uint32_t i = 1; i <= 50000; i++)
			jit_writer_add(&writer, 64ULL * i, 48, i, 1);
		jit_writer_flush(&writer, 1);
		for (int64_t time_ns = 1; time_ns <= 3; time_ns++) {
			addresses[1] += 64;
			before = bytes_read();
			jit_writer_ask(&writer, addresses, 2, time_ns, numbers);
		}
		assert_in_range(bytes_read() - before, 1, ftell(writer.out) / 30);
		assert_int_equal(numbers[0], 100);
		assert_int_equal(numbers[1], 10003);
	}
}

/* As `jcmd Compiler.perfmap` does. */
TEST(a_map_that_is_written_anew_is_read_anew)
{
	CLEANUP(jit_writer_deinit) struct jit_writer writer;
	uint64_t address = 64000;
	uint32_t number;

	jit_writer_init(&writer, false);
	for (uint32_t round = 0; round < 4; round++) {
		rewind(writer.out);
		for (uint32_t i = 1; i <= 2000; i++)
			jit_writer_add(&writer, 64ULL * (i + 100 * round), 64, i, round);
		jit_writer_flush(&writer, round);
		jit_writer_ask(&writer, &address, 1, round, &number);
		assert_int_equal(number, 1000 - 100 * round);
	}
}

TEST(an_earlier_window_is_not_answered_from_a_later_index)
{
	CLEANUP(jit_writer_deinit) struct jit_writer writer;
	static const uint32_t asked_ns[] = { 1, 3000, 1 };
	uint64_t address = 64;
	uint32_t number;

	jit_writer_init(&writer, true);
	for (uint32_t i = 1; i <= 3000; i++)
		jit_writer_add(&writer, address, 64, i, i);
	jit_writer_flush(&writer, 3000);
	for (size_t i = 0; i < ARRAY_SIZE(asked_ns); i++) {
		jit_writer_ask(&writer, &address, 1, asked_ns[i], &number);
		assert_int_equal(number, asked_ns[i]);
	}
}
