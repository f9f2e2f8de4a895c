/* A measure that no code knows of, attributes and counts pass through every stage. */
#include "support/test.h"

#include <ctype.h>

#include "base/clock.h"
#include "format/format.h"
#include "profile/filter.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "report/tally.h"
#include "store/window.h"
#include "support/describe.h"

#define BIG_BYTES (UINT64_C(5) << 32)

static uint32_t leaf(struct profile *profile, const char *name, uint8_t category)
{
	uint32_t frame = profile_add_label_frame(profile, name, category, 0);

	return profile_add_stack(profile, (struct profile_stack){ NO_INDEX, frame });
}

static uint32_t with(struct profile *profile, uint32_t set, const char *key, const char *value)
{
	return profile_set_attribute(profile, set, key, profile_intern(profile, value));
}

static uint32_t series_of(struct profile *profile, const char *name, const char *unit)
{
	return profile_add_series(profile,
				  (struct profile_series){ profile_intern(profile, name),
							   profile_intern(profile, unit) });
}

/* One second of one thread. The categories of its leaves would mislead anybody who went by them. */
static struct profile *second_at(int64_t start_s, int64_t interval_ns)
{
	struct profile *profile = profile_create();

	/* So that the series are numbered differently in different seconds. */
	if (start_s)
		series_of(profile, "faults", "count");
	uint32_t bytes = series_of(profile, "allocated", "bytes");
	uint32_t traced = with(profile, with(profile, NO_ATTRIBUTES, "trace", "ab"), "$s", "\"x\"");
	const struct profile_sample samples[] = {
		{ 100 * NS_PER_MS, 3 * interval_ns, .count = 1,
		  .stack = leaf(profile, "spin", CATEGORY_IDLE), .attributes = traced },
		{ 200 * NS_PER_MS, BIG_BYTES, .count = 7,
		  .stack = leaf(profile, "grow", CATEGORY_USER), .series = bytes,
		  .attributes = traced },
		{ 900 * NS_PER_MS, 10 * interval_ns, .count = 2,
		  .stack = leaf(profile, "doze", CATEGORY_USER), .series = SERIES_WAIT },
	};

	profile->start_unix_ns = start_s * NS_PER_SECOND;
	profile->end_ns = NS_PER_SECOND;
	profile->interval_ns = interval_ns;
	vec_push(&profile->processes,
		 (struct profile_process){ { 1 },
					   1,
					   profile_intern(profile, "app"),
					   NO_INDEX,
					   with(profile,
						with(profile, NO_ATTRIBUTES, "pod", "web-1"),
						ATTRIBUTE_CGROUP, start_s ? "/b" : "/a") });
	vec_push(&profile->threads, (struct profile_thread){ { 1 }, 1 });
	vec_append(&profile->threads.items[0].samples, samples, ARRAY_SIZE(samples));
	return profile;
}

static struct profile *read_back(const struct profile *profile, const char *extension)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	struct profile *copy = NULL;

	assert_ok(output_encode(profile, extension, &file));
	assert_ok(profile_read_bytes((struct bytes){ file.items, file.count }, &copy));
	return copy;
}

static struct weight sum_of(struct profile *profile, uint32_t measure, bool counts_samples)
{
	CLEANUP(tally_deinit) struct tally tally;

	profile->measure = measure;
	tally_init(&tally, profile);
	tally.weighing = counts_samples ? WEIGH_COUNT : WEIGH_VALUE;
	tally_recount(&tally, INT64_MIN, INT64_MAX);
	return tally.sum;
}

static void assert_folded(const struct profile *profile, const char *expected)
{
	CLEANUP(vec_free) struct byte_vec text = { 0 };

	assert_ok(output_encode(profile, ".folded", &text));
	vec_push(&text, '\0');
	assert_string_equal((char *)text.items, expected);
}

TEST(equal_sets_of_attributes_are_one_row_and_their_size_is_bounded)
{
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	uint32_t set = with(profile, with(profile, NO_ATTRIBUTES, "b", "2"), "a", "1");
	uint32_t other = with(profile, with(profile, NO_ATTRIBUTES, "a", "0"), "b", "2");

	assert_int_not_equal(other, set);
	assert_int_equal(with(profile, other, "a", "1"), set);
	for (int size = 2; size < 2 * MAX_ATTRIBUTES; size++) {
		AUTO_FREE char *key = xasprintf("%d", size);

		other = with(profile, set, key, "");
		assert_int_equal(other == set, size >= MAX_ATTRIBUTES);
		set = other;
	}
}

TEST(files_and_windows_keep_series_counts_and_attributes)
{
	CLEANUP(profile_destroyp) struct profile *profile = second_at(1, NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *window = second_at(1, NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *json = read_back(profile, ".json");
	CLEANUP(profile_destroyp) struct profile *slabs = read_back(profile, ".jslb.gz");
	CLEANUP(profile_destroyp) struct profile *stored = NULL;
	CLEANUP(vec_free) struct byte_vec file = { 0 };

	assert_ok(window_encode(window, &file));
	assert_ok(profile_read_bytes((struct bytes){ file.items, file.count }, &stored));
	assert_same_profile(json, profile);
	assert_same_profile(slabs, profile);
	assert_same_profile(stored, profile);
}

TEST(each_measure_keeps_its_sum_and_its_count_across_rates)
{
	CLEANUP(merger_destroyp) struct merger *merger = merger_create();
	CLEANUP(profile_destroyp) struct profile *fast = second_at(0, NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *slow = second_at(1, NS_PER_SECOND / 19);

	assert_ok(merger_add(merger, fast));
	assert_ok(merger_add(merger, slow));
	CLEANUP(profile_destroyp) struct profile *merged = merger_finish(merger);
	CLEANUP(profile_destroyp) struct profile *copy = read_back(merged, ".jslb");
	uint32_t bytes = series_of(copy, "allocated", "bytes");

	/* 3 + 3000 / 19 and 10 + 10000 / 19 milliseconds. */
	assert_int_equal(sum_of(copy, SERIES_CPU, false).measured, 161);
	assert_int_equal(sum_of(copy, SERIES_CPU, false).wait, 536);
	assert_int_equal(sum_of(copy, bytes, false).measured, 2 * BIG_BYTES);
	assert_int_equal(sum_of(copy, SERIES_CPU, true).measured, 2);
	assert_int_equal(sum_of(copy, SERIES_CPU, true).wait, 4);
	assert_int_equal(sum_of(copy, bytes, true).measured, 14);
}

TEST(a_range_cuts_time_but_takes_other_samples_whole_or_not_at_all)
{
	for (int64_t from_ms = 200; from_ms <= 201; from_ms++) {
		CLEANUP(profile_destroyp) struct profile *profile = second_at(1, NS_PER_MS);

		profile->measure = series_of(profile, "allocated", "bytes");
		profile_filter(profile, &(struct profile_filter){ from_ms * NS_PER_MS,
								  895 * NS_PER_MS, true });
		assert_folded(profile, from_ms == 200 ? "app;grow 21474836480\n" : "");
		profile->measure = SERIES_CPU;
		assert_folded(profile, "app;doze 4\n");
	}
}

TEST(waits_are_known_by_their_series_and_labels_reach_every_measure)
{
	CLEANUP(profile_destroyp) struct profile *profile = second_at(0, NS_PER_MS);
	struct label label = { "Heap", { (char *[]){ "grow" }, 1 } };

	profile_filter(profile, &(struct profile_filter){ .drops_waits = true });
	assert_folded(profile, "app;spin 3\n");
	labels_apply(profile, &(struct label_vec){ &label, 1 });
	profile->measure = series_of(profile, "allocated", "bytes");
	assert_folded(profile, "app;Heap;grow 21474836480\n");
}

TEST(processes_that_are_merged_by_name_keep_the_attributes_that_they_share)
{
	CLEANUP(merger_destroyp) struct merger *merger = merger_create();
	CLEANUP(profile_destroyp) struct profile *first = second_at(0, NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *second = second_at(1, NS_PER_MS);

	second->processes.items[0].identity++;
	assert_ok(merger_add(merger, first));
	assert_ok(merger_add(merger, second));
	CLEANUP(profile_destroyp) struct profile *merged = merger_finish(merger);

	profile_merge_by_name(merged);
	assert_int_equal(merged->processes.items[0].attributes,
			 with(merged, NO_ATTRIBUTES, "pod", "web-1"));
}

/* Under the sanitizers, this shows that the reader checks each index of a series or a set. */
TEST(any_wrong_digit_gives_an_error_or_a_usable_profile)
{
	CLEANUP(profile_destroyp) struct profile *profile = second_at(1, NS_PER_MS);
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	size_t refused = 0;

	assert_ok(output_encode(profile, ".json", &file));
	vec_for_each(byte, &file) {
		uint8_t original = *byte;

		for (const char *digit = "0149"; isdigit(original) && *digit; digit++) {
			CLEANUP(profile_destroyp) struct profile *copy = NULL;
			CLEANUP(vec_free) struct byte_vec output = { 0 };

			*byte = *digit;
			CLEANUP(error_destroyp)
			struct error *error =
				profile_read_bytes((struct bytes){ file.items, file.count }, &copy);

			refused += error && strstr(error->message, "attributes");
			if (error)
				continue;
			profile_filter(copy, &(struct profile_filter){ .from_ns = 1 });
			assert_ok(output_encode(copy, ".pb.gz", &output));
			assert_ok(output_encode(copy, ".json", &output));
		}
		*byte = original;
	}
	assert_true(refused > 0);
}
