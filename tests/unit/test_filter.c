#include "support/test.h"

#include "base/clock.h"
#include "profile/filter.h"
#include "profile/row_copier.h"
#include "support/describe.h"
#include "support/synthetic.h"

#define PATTERNS(...) \
	((struct string_vec){ (char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((char *[]){ __VA_ARGS__ })) })

#define WHERE(key, ...) \
	((struct condition_vec){ &(struct condition){ key, PATTERNS(__VA_ARGS__) }, 1 })

static struct profile *filtered(uint64_t seed, struct profile_filter filter)
{
	struct profile *profile = synthetic_profile((struct synthetic_options){ seed, 400 });

	profile_filter(profile, &filter);
	return profile;
}

static struct profile_filter between_ms(int64_t from_ms, int64_t to_ms)
{
	return (struct profile_filter){ from_ms * NS_PER_MS, to_ms * NS_PER_MS, true };
}

static void assert_keeps(struct profile_filter filter, const char *expected)
{
	CLEANUP(profile_destroyp) struct profile *profile = filtered(1, filter);
	char kept[200] = "", *end = kept;

	vec_for_each(thread, &profile->threads)
		end += sprintf(end, "%u/%u.%u ",
			       profile->processes.items[thread->process].pid.number,
			       thread->tid.number, thread->tid.reuse);
	assert_string_equal(kept, expected);
}

TEST(tasks_are_picked_by_id_or_name)
{
	assert_keeps((struct profile_filter){ .processes = PATTERNS("200") },
		     "200/200.0 200/200.1 ");
	assert_keeps((struct profile_filter){ .processes = PATTERNS("200.1", "ca*") },
		     "200/200.1 300/300.0 300/301.0 ");
	assert_keeps((struct profile_filter){ .threads = PATTERNS("work?r") },
		     "100/101.0 100/102.0 ");
	assert_keeps((struct profile_filter){ .processes = PATTERNS("server"),
					      .threads = PATTERNS("102", "301") },
		     "100/102.0 ");
	assert_keeps((struct profile_filter){ .processes = PATTERNS("20", "serve") }, "");
}

TEST(a_cgroup_covers_those_below_it_however_it_is_typed)
{
	char *spellings[] = { "/system.slice", "system.slice/", "/sys/fs/cgroup/system.slice",
			      "/sys*" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_keeps((struct profile_filter){ .conditions = WHERE("cgroup", spellings[i]) },
			     "100/100.0 100/101.0 100/102.0 300/300.0 300/301.0 ");
	assert_keeps((struct profile_filter){ .conditions = WHERE("cgroup", "/system") }, "");
	assert_keeps((struct profile_filter){ .conditions = WHERE("container", "0123") },
		     "300/300.0 300/301.0 ");
}

TEST(adjacent_ranges_share_out_every_sample_exactly)
{
	for (uint64_t round = 0, seed = 1; round < 25; round++) {
		CLEANUP(profile_destroyp)
		struct profile *whole = filtered(round, (struct profile_filter){ 0 });
		struct profile_totals expected = { 0 }, sum = { 0 };

		add_profile_totals(&expected, whole);
		for (int64_t from_ns = 0, to_ns; from_ns < whole->end_ns; from_ns = to_ns) {
			to_ns = from_ns + 1 + random_below(&seed, whole->end_ns / 2);
			CLEANUP(profile_destroyp)
			struct profile *piece =
				filtered(round, (struct profile_filter){ from_ns, to_ns, true });

			add_profile_totals(&sum, piece);
			vec_for_each(thread, &piece->threads)
				vec_for_each(sample, &thread->samples)
					assert_in_range(sample->time_ns,
							sample == thread->samples.items
								? from_ns
								: sample[-1].time_ns,
							to_ns - 1);
		}
		assert_int_equal(sum.weight_by_name_and_stack, expected.weight_by_name_and_stack);
		assert_int_equal(sum.count, expected.count);
		assert_int_equal(sum.cpu_ns, expected.cpu_ns);
		assert_int_equal(sum.marked_ns, expected.marked_ns);
	}
}

/* One thread of one process, with nothing in it, and 100 ms long. */
static struct profile *blank_profile(void)
{
	struct profile *profile =
		filtered(1, (struct profile_filter){ .threads = PATTERNS("100") });

	profile->end_ns = 100 * NS_PER_MS;
	profile->threads.items[0].samples.count = profile->threads.items[0].markers.count = 0;
	vec_for_each(counter, &profile->counters)
		counter->points.count = 0;
	return profile;
}

TEST(a_range_inside_a_sleep_gets_its_own_length)
{
	CLEANUP(profile_destroyp) struct profile *profile = blank_profile();
	struct profile_filter filter = between_ms(20, 50);

	vec_push(&profile->threads.items[0].samples,
		 (struct profile_sample){ .time_ns = 90 * NS_PER_MS, .value = 80 * NS_PER_MS });
	profile_filter(profile, &filter);
	assert_int_equal(profile->threads.items[0].samples.items[0].value, 30 * NS_PER_MS);
	assert_int_equal(profile->begin_ns, 20 * NS_PER_MS);
	assert_int_equal(profile->end_ns, 50 * NS_PER_MS);
}

TEST(a_start_stays_unless_it_ended_before_the_range)
{
	static const int events[][2] = { { MARKER_START, 1 },
					 { MARKER_START, 2 },
					 { MARKER_END, 3 },
					 { MARKER_END, 70 },
					 { MARKER_START, 80 } };
	CLEANUP(profile_destroyp) struct profile *profile = blank_profile();
	struct profile_filter filter = between_ms(20, 50);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		vec_push(&profile->threads.items[0].markers,
			 (struct profile_marker){ events[i][1] * NS_PER_MS,
						  events[i][1] * NS_PER_MS, .schema = NO_INDEX,
						  .stack = NO_INDEX, .phase = events[i][0] });
	profile_filter(profile, &filter);
	assert_int_equal(profile->threads.items[0].markers.count, 1);
	assert_int_equal(profile->threads.items[0].markers.items[0].phase, MARKER_START);
	assert_int_equal(profile->threads.items[0].markers.items[0].start_ns, 20 * NS_PER_MS);
}

TEST(a_process_keeps_its_description)
{
	CLEANUP(profile_destroyp) struct profile *profile = blank_profile();
	struct profile_filter filter = between_ms(20, 50);

	profile->schemas.items[0].name = profile_intern(profile, PROCESS_MARKER);
	profile->schemas.items[0].fields.count = 0;
	vec_push(&profile->threads.items[0].markers, (struct profile_marker){ .stack = NO_INDEX });
	vec_push(&profile->threads.items[0].samples, (struct profile_sample){ 25 * NS_PER_MS });
	profile_filter(profile, &filter);
	assert_int_equal(profile->threads.items[0].markers.count, 1);
	assert_int_equal(profile->threads.items[0].markers.items[0].start_ns, 20 * NS_PER_MS);
}

TEST(counters_start_at_their_level_at_the_cut)
{
	static const struct counter_point expected[][2] = {
		[COUNTER_MEMORY] = { { 20 * NS_PER_MS, 1000 }, { 30 * NS_PER_MS, 3000 } },
		[COUNTER_CPU] = { { 20 * NS_PER_MS, 0 }, { 30 * NS_PER_MS, 1000 } },
	};
	CLEANUP(profile_destroyp) struct profile *profile = blank_profile();
	struct profile_filter filter = between_ms(20, 50);

	vec_push(&profile->threads.items[0].samples, (struct profile_sample){ 25 * NS_PER_MS });
	vec_for_each(counter, &profile->counters)
		for (int64_t time_ms = 10; time_ms < 100; time_ms += 20)
			vec_push(&counter->points,
				 (struct counter_point){ time_ms * NS_PER_MS, time_ms * 100 });
	profile_filter(profile, &filter);
	assert_int_equal(profile->counters.count, 2);
	vec_for_each(counter, &profile->counters) {
		assert_int_equal(counter->points.count, 2);
		assert_memory_equal(counter->points.items, expected[counter->kind],
				    sizeof(expected[0]));
	}
}

TEST(dropping_waits_keeps_the_cpu_time)
{
	CLEANUP(profile_destroyp) struct profile *whole = filtered(1, (struct profile_filter){ 0 });
	CLEANUP(profile_destroyp)
	struct profile *running = filtered(1, (struct profile_filter){ .drops_waits = true });
	struct profile_totals before = { 0 }, after = { 0 };
	uint64_t cpu_samples = 0;

	add_profile_totals(&before, whole);
	add_profile_totals(&after, running);
	vec_for_each(thread, &whole->threads)
		vec_for_each(sample, &thread->samples)
			cpu_samples += sample->cpu_ns > 0;
	assert_true(cpu_samples < before.count);
	assert_int_equal(after.weight, cpu_samples * NS_PER_MS);
	assert_int_equal(after.cpu_ns, before.cpu_ns);
}

TEST(nothing_is_left_of_what_was_filtered_out)
{
	CLEANUP(profile_destroyp)
	struct profile *profile =
		filtered(1, (struct profile_filter){ .processes = PATTERNS("cc1") });
	AUTO_FREE bool *is_used = xcalloc(profile->stacks.count, sizeof(bool));

	vec_for_each(text, &profile->strings.strings)
		assert_null(strstr(*text, "cache"));
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			for (uint32_t stack = sample->stack; stack != NO_INDEX;
			     stack = profile_stack(profile, stack)->parent)
				is_used[stack] = true;
	assert_null(memchr(is_used, false, profile->stacks.count));
}

TEST(compacting_changes_nothing_that_can_be_seen)
{
	CLEANUP(profile_destroyp)
	struct profile *original = filtered(1, (struct profile_filter){ 0 });
	CLEANUP(profile_destroyp)
	struct profile *compact = filtered(1, (struct profile_filter){ 0 });

	profile_compact(compact);
	assert_same_profile(compact, original);
}
