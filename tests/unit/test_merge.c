#include "support/test.h"

#include "base/clock.h"
#include "profile/merge.h"
#include "profile/spans.h"
#include "support/describe.h"
#include "support/synthetic.h"

#define WINDOW_NS NS_PER_SECOND

/* The same tasks each time, starting `start_ms` after the first window. */
static struct profile *window_at(int64_t start_ms, uint64_t seed)
{
	struct profile *profile = synthetic_profile((struct synthetic_options){ seed, 400 });

	profile->start_unix_ns += start_ms * NS_PER_MS;
	profile->end_ns = WINDOW_NS;
	return profile;
}

/* Takes the windows. */
static struct profile *merge_two(struct profile *first, struct profile *second)
{
	CLEANUP(merger_destroyp) struct merger *merger = merger_create();

	assert_ok(merger_add(merger, first));
	assert_ok(merger_add(merger, second));
	profile_destroy(first);
	profile_destroy(second);
	return merger_finish(merger);
}

static void assert_in_order(const struct profile *profile)
{
	vec_for_each(thread, &profile->threads)
		for (size_t i = 1; i < thread->samples.count; i++)
			assert_in_range(thread->samples.items[i].time_ns,
					thread->samples.items[i - 1].time_ns, profile->end_ns - 1);
	vec_for_each(counter, &profile->counters)
		for (size_t i = 1; i < counter->points.count; i++)
			assert_true(counter->points.items[i].time_ns >=
				    counter->points.items[i - 1].time_ns);
}

static size_t count_gaps(const struct profile *profile, int64_t start_ns, int64_t end_ns)
{
	size_t count = 0;

	vec_for_each(marker, &profile->threads.items[0].markers) {
		if (strcmp(profile_string(profile, marker->name), GAP_MARKER) != 0)
			continue;
		assert_int_equal(marker->start_ns, start_ns);
		assert_int_equal(marker->end_ns, end_ns);
		count++;
	}
	return count;
}

TEST(one_window_merges_into_itself)
{
	CLEANUP(merger_destroyp) struct merger *merger = merger_create();
	CLEANUP(profile_destroyp) struct profile *window = window_at(0, 1);

	assert_ok(merger_add(merger, window));
	CLEANUP(profile_destroyp) struct profile *merged = merger_finish(merger);

	assert_same_profile(merged, window);
}

TEST(the_result_has_exactly_the_samples_of_its_windows)
{
	for (uint64_t round = 0, seed = 1; round < 10; round++) {
		CLEANUP(merger_destroyp) struct merger *merger = merger_create();
		struct profile_totals expected = { 0 }, got = { 0 };
		size_t thread_count = 0;

		/* Windows touch, leave gaps and overlap. */
		for (int64_t i = 0, start_ms = 0; i < 5;
		     i++, start_ms += 500 * random_below(&seed, 5)) {
			CLEANUP(profile_destroyp)
			struct profile *window = window_at(start_ms, seed + i);

			add_profile_totals(&expected, window);
			thread_count = window->threads.count;
			assert_ok(merger_add(merger, window));
		}
		CLEANUP(profile_destroyp) struct profile *merged = merger_finish(merger);

		add_profile_totals(&got, merged);
		assert_true(got.markers >= expected.markers);
		got.markers = expected.markers;
		assert_memory_equal(&got, &expected, sizeof(got));
		assert_int_equal(merged->threads.count, thread_count);
		assert_in_order(merged);
	}
}

TEST(only_a_gap_gets_a_marker)
{
	CLEANUP(profile_destroyp)
	struct profile *close = merge_two(window_at(0, 1), window_at(1001, 2));
	CLEANUP(profile_destroyp)
	struct profile *apart = merge_two(window_at(0, 1), window_at(5000, 2));

	assert_int_equal(count_gaps(close, 0, 0), 0);
	assert_int_equal(count_gaps(apart, WINDOW_NS, 5 * WINDOW_NS), 1);
	assert_int_equal(apart->end_ns, 6 * WINDOW_NS);
}

TEST(a_reused_id_gets_a_track_of_its_own_and_markers_follow_it)
{
	struct profile *second = window_at(1000, 2);
	size_t renamed = 0;

	second->processes.items[0].identity++;
	CLEANUP(profile_destroyp) struct profile *merged = merge_two(window_at(0, 1), second);

	assert_int_equal(vec_last(&merged->processes)->pid.number, 100);
	assert_int_equal(vec_last(&merged->processes)->pid.reuse, 1);
	assert_int_equal(vec_last(&merged->threads)->tid.number, 102);
	assert_int_equal(vec_last(&merged->threads)->tid.reuse, 1);
	vec_for_each(thread, &merged->threads) {
		vec_for_each(marker, &thread->markers) {
			if (marker->schema == NO_INDEX)
				continue;
			const union marker_value *values =
				&merged->marker_values.items[marker->first_value];

			if (values[3].task.number != 100)
				continue;
			assert_int_equal(values[2].task.reuse, marker->start_ns >= WINDOW_NS);
			assert_int_equal(values[3].task.reuse, marker->start_ns >= WINDOW_NS);
			renamed += values[2].task.reuse;
		}
	}
	assert_true(renamed > 0);
}

TEST(windows_of_different_rates_keep_their_time)
{
	for (int slow = 0; slow < 2; slow++) {
		struct profile *windows[] = { window_at(0, 1), window_at(1000, 2) };
		struct profile_totals expected = { 0 }, got = { 0 };

		windows[slow]->interval_ns = NS_PER_SECOND / 19;
		vec_for_each(sample, &windows[slow]->threads.items[0].samples)
			sample->value = sample->value / NS_PER_MS * (NS_PER_SECOND / 19);
		add_profile_totals(&expected, windows[0]);
		add_profile_totals(&expected, windows[1]);
		CLEANUP(profile_destroyp)
		struct profile *merged = merge_two(windows[0], windows[1]);

		add_profile_totals(&got, merged);
		assert_int_equal(merged->interval_ns, NS_PER_MS);
		assert_memory_equal(&got, &expected, sizeof(got));
	}
}

TEST(cpu_counters_go_on_and_memory_keeps_its_level)
{
	struct profile *first = window_at(0, 1), *second = window_at(1000, 2);
	int64_t memory_bytes = vec_last(&second->counters.items[0].points)->level;
	int64_t cpu_ns = vec_last(&first->counters.items[1].points)->level +
			 vec_last(&second->counters.items[1].points)->level;
	CLEANUP(profile_destroyp) struct profile *merged = merge_two(first, second);

	assert_int_equal(vec_last(&merged->counters.items[0].points)->level, memory_bytes);
	assert_int_equal(vec_last(&merged->counters.items[1].points)->level, cpu_ns);
}

TEST(losses_add_up_and_settings_do_not)
{
	struct profile *first = window_at(0, 1);

	first->facts.items[3].number = 1e9;
	CLEANUP(profile_destroyp) struct profile *merged = merge_two(first, window_at(1000, 2));
	AUTO_FREE char *text = describe_profile(merged);
	AUTO_FREE char *expected = xasprintf("fact Settings Rate integer (none) %a\n"
					     "fact Settings Targets string every process %a\n"
					     "fact Quality Lost samples integer (none) %a\n"
					     "fact Quality Peak memory bytes (none) %a",
					     1000.0, 0.0, 6.0, 1e9);

	assert_string_equal(strstr(text, "fact "), expected);
}

TEST(a_schema_with_other_fields_is_kept_apart)
{
	struct profile *second = window_at(1000, 2);

	second->schemas.items[0].fields.count--;
	CLEANUP(profile_destroyp) struct profile *merged = merge_two(window_at(0, 1), second);

	assert_int_equal(merged->schemas.count, 2);
	assert_int_not_equal(merged->schemas.items[0].name, merged->schemas.items[1].name);
}

TEST(merging_by_name_keeps_everything_under_fewer_tracks)
{
	for (uint64_t seed = 0; seed < 5; seed++) {
		CLEANUP(profile_destroyp) struct profile *profile = window_at(0, seed);
		struct profile_totals before = { 0 }, after = { 0 };
		/* The counters of the two compilers are 2 and 3, and 4 and 5. */
		int64_t cpu_ns = vec_last(&profile->counters.items[3].points)->level +
				 vec_last(&profile->counters.items[5].points)->level;

		add_profile_totals(&before, profile);
		profile_merge_by_name(profile);
		add_profile_totals(&after, profile);
		after.weight_by_identity = before.weight_by_identity;
		assert_memory_equal(&after, &before, sizeof(after));
		assert_int_equal(profile->processes.count, 4);
		assert_int_equal(profile->threads.count, 6);
		assert_int_equal(profile->processes.items[1].attributes, NO_ATTRIBUTES);
		assert_int_equal(vec_last(&profile->counters.items[2].points)->level, 0);
		assert_int_equal(vec_last(&profile->counters.items[3].points)->level, cpu_ns);
		assert_in_order(profile);
	}
}
