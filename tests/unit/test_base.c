#include "support/test.h"

#include "base/reader.h"
#include "base/table.h"
#include "base/text.h"

struct pair {
	uint64_t key, value;
};

TEST(table_agrees_with_an_array_under_random_changes)
{
	CLEANUP(table_deinit) struct table table = TABLE_INIT(uint64_t, struct pair);
	uint64_t expected[500] = { 0 }, seed = 1;

	for (uint64_t step = 1; step < 100000; step++) {
		uint64_t key = random_below(&seed, ARRAY_SIZE(expected));
		const struct pair *found = table_find(&table, &key);

		assert_int_equal(found ? found->value : 0, expected[key]);
		if (found && random_below(&seed, 2)) {
			table_remove(&table, table_index(&table, &key));
			expected[key] = 0;
		} else {
			((struct pair *)table_add(&table, &key, NULL))->value = expected[key] =
				step;
		}
	}
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->value, b->value);
}

TEST(sorting_by_a_leading_number_agrees_with_qsort_for_keys_of_any_width)
{
	uint64_t seed = 1;

	for (int bits = 1; bits <= 64; bits++) {
		struct pair sorted[300], expected[ARRAY_SIZE(sorted)];
		size_t count = random_below(&seed, ARRAY_SIZE(sorted));

		for (size_t i = 0; i < count; i++) {
			random_below(&seed, 1);
			sorted[i] = expected[i] = (struct pair){ seed >> (64 - bits), i };
		}
		sort_by_leading_u64(sorted, count, sizeof(*sorted));
		qsort(expected, count, sizeof(*expected), compare_pairs);
		assert_memory_equal(sorted, expected, count * sizeof(*sorted));
	}
}

TEST(strings_are_interned_once_and_repaired)
{
	CLEANUP(string_table_deinit) struct string_table table = { 0 };

	assert_int_equal(string_table_intern(&table, "ab"), 0);
	assert_int_equal(string_table_intern(&table, "a"), 1);
	assert_int_equal(string_table_intern_bytes(&table, "abc", 2), 0);
	assert_string_equal(string_table_get(&table, string_table_intern(&table, "caf\xc3")),
			    "caf\xef\xbf\xbd");
}

TEST(terminal_escapes_are_shown_not_obeyed)
{
	AUTO_FREE char *text = text_printable("\033[2J\n\xc2\x9b\xc3\xa9");

	assert_string_equal(text, "\\x1b[2J\\x0a\\x9b\xc3\xa9");
}

TEST(reading_past_the_end_fails_and_yields_zeros)
{
	static const uint8_t data[] = { 0xe5, 0x8e, 0x26, 0x7f, 'a', 'b' };
	struct reader reader = reader_at((struct bytes){ data, sizeof(data) }, 0);

	assert_int_equal(reader_uleb128(&reader), 624485);
	assert_int_equal(reader_sleb128(&reader), -1);
	assert_false(reader.failed);
	assert_string_equal(reader_string(&reader), "");
	assert_true(reader.failed);
	assert_int_equal(reader_u8(&reader), 0);
}
