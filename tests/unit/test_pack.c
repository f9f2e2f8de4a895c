/* A pack gives back the windows that went into it, and summaries that agree with them. */
#include "support/test.h"

#include <sys/mman.h>

#include "base/units.h"
#include "profile/coarsen.h"
#include "store/pack.h"
#include "support/describe.h"
#include "support/synthetic.h"

enum {
	WINDOW_COUNT = 5
};

/* Every other one has the round times of a real window. */
static struct profile *window_number(uint32_t number, uint32_t sample_count)
{
	struct profile *window =
		synthetic_profile((struct synthetic_options){ number + 1, sample_count, true });

	window->start_unix_ns += number * NS_PER_HOUR;
	if (number % 2)
		profile_coarsen(window);
	return window;
}

static void make_pack(struct pack *pack, uint32_t sample_count)
{
	CLEANUP(pack_writer_destroyp) struct pack_writer *writer = pack_writer_create();
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	int fd = memfd_create("pack", 0);

	for (uint32_t i = 0; i < WINDOW_COUNT; i++) {
		CLEANUP(profile_destroyp) struct profile *window = window_number(i, sample_count);

		assert_ok(pack_writer_add(
			writer, (struct pack_window){ window->start_unix_ns, window->end_ns },
			window));
	}
	assert_ok(pack_writer_finish(writer, &bytes));
	assert_int_equal(write(fd, bytes.items, bytes.count), bytes.count);
	assert_ok(pack_init(pack, fd));
}

TEST(every_window_comes_back_whole_in_any_order)
{
	static const uint32_t order[] = { 0, 1, 4, 2, 2, 3, 0 };
	CLEANUP(pack_deinit) struct pack pack;

	make_pack(&pack, 600);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		CLEANUP(profile_destroyp) struct profile *expected = window_number(order[i], 600);
		CLEANUP(profile_destroyp) struct profile *read = NULL;

		assert_ok(pack_read_window(&pack, order[i], &read));
		assert_same_profile(read, expected);
	}
}

static uint64_t sampled_ns(const struct profile *profile)
{
	uint64_t total_ns = 0;

	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			total_ns += thread->is_cpu_track ? 0 : sample->value;
	return total_ns;
}

TEST(the_totals_are_those_of_the_windows)
{
	CLEANUP(profile_destroyp) struct profile *totals = NULL;
	CLEANUP(pack_deinit) struct pack pack;
	uint64_t expected_ns = 0;

	make_pack(&pack, 600);
	for (uint32_t i = 0; i < WINDOW_COUNT; i++) {
		CLEANUP(profile_destroyp) struct profile *window = window_number(i, 600);

		expected_ns += sampled_ns(window);
	}
	assert_ok(pack_read_summary(&pack, PART_TOTALS, &totals));
	assert_true(expected_ns > 0);
	assert_int_equal(sampled_ns(totals), expected_ns);
}

TEST(a_changed_byte_anywhere_is_noticed)
{
	CLEANUP(pack_deinit) struct pack whole;
	uint64_t seed = 1;

	make_pack(&whole, 40);
	const uint32_t size_bytes = lseek(whole.fd, 0, SEEK_END);

	for (uint32_t offset = 0; offset < size_bytes;
	     offset += offset < 200 ? 1 : 1 + random_below(&seed, 100)) {
		CLEANUP(pack_deinit) struct pack pack;
		uint8_t byte;

		assert_int_equal(pread(whole.fd, &byte, 1, offset), 1);
		assert_int_equal(pwrite(whole.fd, &(uint8_t){ byte ^ 4 }, 1, offset), 1);
		CLEANUP(error_destroyp) struct error *error = pack_init(&pack, dup(whole.fd));

		for (uint32_t part = 0; !error && part < pack.parts.count; part++)
			error = pack_check_part(&pack, part);
		assert_non_null(error);
		assert_int_equal(pwrite(whole.fd, &byte, 1, offset), 1);
	}
}
