#include "support/test.h"

#include "base/clock.h"
#include "format/firefox/shared_tracks.h"
#include "format/format.h"
#include "model/markers.h"
#include "profile/coarsen.h"
#include "resolve/resolve.h"
#include "sampler/samplers.h"
#include "store/window.h"
#include "support/describe.h"
#include "support/events.h"
#include "support/synthetic.h"

enum {
	PARENT_PID = 1000,
	BATCHES = 40,
	BATCH_SIZE = 3,
};

/* Processes that overlap in time, and get up to three samples each. */
static void run_batch(struct collector *collector, struct stack_event **stacks, uint32_t first_pid,
		      int64_t *time_ns, uint64_t *seed)
{
	for (int step = 0; step < 5; step++) {
		for (uint32_t pid = first_pid; pid < first_pid + BATCH_SIZE; pid++) {
			struct stack_event *stack = stacks[random_below(seed, 2)];

			*time_ns += random_below(seed, 900) * NS_PER_US;
			stack->usage.thread_cpu_ns = step * 700 * NS_PER_US;
			if (step == 0)
				events_start_process(collector, pid, PARENT_PID, *time_ns);
			else if (step == 4)
				events_send_task(collector, EVENT_EXIT, pid, pid, *time_ns);
			else if (step == 1 || random_below(seed, 2))
				events_send_stack(
					collector, stack,
					(struct event){ *time_ns, pid, pid, EVENT_SAMPLE });
		}
	}
	for (uint32_t pid = first_pid; pid < first_pid + BATCH_SIZE; pid++)
		events_send_task(collector, EVENT_GONE, pid, pid, *time_ns);
}

static struct profile *brief_processes(uint64_t seed)
{
	struct collector_options options = { .host = events_options().host,
					     .samplers = samplers_create(
						     &(struct sampler_options){ 0 }),
					     .queue_limit_bytes = 1 << 30 };
	CLEANUP(collector_destroyp)
	struct collector *collector = collector_create(&options, (struct moment){ 0 });
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_create(
		&(struct symbolizer_options){ .detail = SYMBOL_DETAIL_FUNCTIONS });
	struct stack_event *stacks[] = { events_capture(3, 0), events_capture(3, 5) };
	int64_t time_ns = 0;

	chunk_destroy(events_seal(collector, 0));
	events_start_process(collector, PARENT_PID, 0, 0);
	/* Each id is used twice. */
	for (uint32_t batch = 0; batch < BATCHES; batch++)
		run_batch(collector, stacks, PARENT_PID + 1 + batch % (BATCHES / 2) * BATCH_SIZE,
			  &time_ns, &seed);
	free(stacks[0]);
	free(stacks[1]);
	struct profile *profile = resolve_chunk(events_seal(collector, time_ns + NS_PER_SECOND),
						symbolizer, (struct resolve_options){ 0 });

	profile->interval_ns = NS_PER_SECOND / 19;
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples)
			sample->value = sample->count * profile->interval_ns;
	return profile;
}

static int compare_threads(const void *a, const void *b)
{
	const struct profile_thread *left = a, *right = b;

	return memcmp(&left->tid, &right->tid, sizeof(left->tid));
}

/* Evens out what shared tracks do not keep. Each process has one thread. */
static void normalize(struct profile *profile)
{
	CLEANUP(vec_free) VEC(struct profile_process) processes = { 0 };

	assert_int_equal(profile->processes.count, profile->threads.count);
	vec_append(&processes, profile->processes.items, profile->processes.count);
	vec_sort(&profile->threads, compare_threads);
	for (uint32_t row = 0; row < profile->threads.count; row++) {
		struct profile_thread *thread = &profile->threads.items[row];

		profile->processes.items[row] = processes.items[thread->process];
		thread->process = row;
		thread->identity = profile->processes.items[row].identity = 0;
	}
}

static struct profile *copy_of(const struct profile *profile)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	struct profile *copy = NULL;

	assert_ok(output_encode(profile, ".json", &file));
	assert_ok(profile_read_bytes((struct bytes){ file.items, file.count }, &copy));
	return copy;
}

TEST(a_window_gives_every_brief_process_back)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		CLEANUP(profile_destroyp) struct profile *encoded = brief_processes(seed);
		CLEANUP(profile_destroyp) struct profile *expected = copy_of(encoded);
		CLEANUP(profile_destroyp) struct profile *read = NULL;
		CLEANUP(vec_free) struct byte_vec file = { 0 };

		profile_coarsen(expected);
		markers_add_schema(expected, MARKER_RUN);
		normalize(expected);
		assert_ok(window_encode(encoded, &file));
		assert_ok(profile_read_bytes((struct bytes){ file.items, file.count }, &read));
		normalize(read);
		normalize(encoded);
		assert_same_profile(read, expected);
		assert_same_profile(encoded, expected);
	}
}

TEST(shared_tracks_are_few_and_leave_out_a_process_that_may_reach_the_next_window)
{
	CLEANUP(profile_destroyp) struct profile *profile = brief_processes(1);
	CLEANUP(profile_destroyp) struct profile *ending = brief_processes(1);

	assert_int_equal(profile->threads.count, BATCHES * BATCH_SIZE);
	profile_coarsen(profile);
	shared_tracks_pack(profile);
	assert_in_range(profile->threads.count, BATCH_SIZE, 2 * BATCH_SIZE);
	ending->end_ns -= NS_PER_SECOND;
	profile_coarsen(ending);
	shared_tracks_pack(ending);
	assert_true(ending->threads.count > profile->threads.count + BATCH_SIZE);
}

TEST(damaged_shared_tracks_are_refused)
{
	for (int damage = 0; damage < 3; damage++) {
		CLEANUP(profile_destroyp) struct profile *profile = brief_processes(1);

		profile_coarsen(profile);
		shared_tracks_pack(profile);
		struct profile_marker *runs = profile->threads.items[0].markers.items;

		if (damage == 0)
			runs[1].first_value = runs[0].first_value;
		else if (damage == 1)
			runs[1].schema = NO_INDEX;
		else
			runs[0].start_ns = runs[1].start_ns;
		assert_fails_with(shared_tracks_unpack(profile), "it is corrupt");
	}
}

TEST(coarse_times_keep_the_samples_in_range_and_the_cpu_time_whole)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 1, 4000 });
	struct profile_totals before = { 0 }, after = { 0 };

	profile->interval_ns = NS_PER_SECOND / 19;
	add_profile_totals(&before, profile);
	profile_coarsen(profile);
	add_profile_totals(&after, profile);
	assert_int_equal(after.weight_by_name_and_stack, before.weight_by_name_and_stack);
	assert_int_equal(after.marked_ns, before.marked_ns);
	assert_in_range(llabs((int64_t)(after.cpu_ns - before.cpu_ns)), 0,
			profile->threads.count * NS_PER_MS / 2);
	vec_for_each(thread, &profile->threads)
		vec_for_each(sample, &thread->samples) {
			assert_in_range(sample->time_ns, profile->begin_ns, profile->end_ns - 1);
			assert_true(sample->time_ns % NS_PER_MS == 0 ||
				    sample->time_ns == profile->begin_ns);
		}
}
