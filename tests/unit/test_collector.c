#include "support/test.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "kernel/glob.h"
#include "process/address_space.h"
#include "process/description.h"
#include "resolve/resolve.h"
#include "support/events.h"

enum {
	PID = 4000000
};

static struct profile *seal(struct collector *collector, int64_t time_ms)
{
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer = symbolizer_create(
		&(struct symbolizer_options){ .detail = SYMBOL_DETAIL_FUNCTIONS });

	return resolve_chunk(events_seal(collector, time_ms * NS_PER_MS), symbolizer,
			     (struct resolve_options){ 0 });
}

/* The weight of the first thread's samples whose stacks hold this function. */
static uint64_t weight_in(const struct profile *profile, const char *function)
{
	uint64_t weight = 0;

	vec_for_each(sample, &profile->threads.items[0].samples) {
		for (uint32_t row = sample->stack; row != NO_INDEX;
		     row = profile_stack(profile, row)->parent) {
			uint32_t func =
				profile_frame(profile, profile_stack(profile, row)->frame)->func;

			if (strcmp(profile_string(profile, profile_func(profile, func)->name),
				   function) == 0) {
				weight += sample->value / profile->interval_ns;
				break;
			}
		}
	}
	return weight;
}

static struct collector *with_process(void)
{
	struct collector *collector = events_collector(events_options());

	events_start_process(collector, PID, 0, 0);
	return collector;
}

/* In go_left() or go_right(). */
static struct wait fall_asleep(struct collector *collector, bool is_right, int64_t time_ns)
{
	AUTO_FREE struct stack_event *event = events_capture(1, is_right);

	event->wait =
		(struct wait){ .begin_ns = EVENTS_EPOCH_NS + time_ns, .reason = WAIT_SLEEPING };
	events_send_stack(collector, event, (struct event){ time_ns, PID, PID, EVENT_WAIT_BEGIN });
	return event->wait;
}

static void wake_up(struct collector *collector, struct wait wait, int64_t time_ns)
{
	struct wait_end_event event = { { EVENTS_EPOCH_NS + time_ns, PID, PID, EVENT_WAIT_END },
					wait };

	event.wait.woken_ns = event.header.time_ns;
	collector_handle(collector, &event.header, sizeof(event));
}

TEST(a_sleep_that_spans_chunks_is_split_and_keeps_its_stack)
{
	CLEANUP(collector_destroyp) struct collector *collector = with_process();
	struct wait wait = fall_asleep(collector, false, 10 * NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *first = seal(collector, 100);
	CLEANUP(profile_destroyp) struct profile *second = seal(collector, 200);

	wake_up(collector, wait, 230 * NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *third = seal(collector, 300);

	assert_int_equal(weight_in(first, "go_left"), 90);
	assert_int_equal(weight_in(second, "go_left"), 100);
	assert_int_equal(weight_in(third, "go_left"), 30);
	assert_int_equal(weight_in(third, FRAME_SLEEPING), 30);
	assert_true(first->threads.items[0].identity == third->threads.items[0].identity);
}

TEST(a_lost_switch_never_invents_time)
{
	CLEANUP(collector_destroyp) struct collector *collector = with_process();
	struct wait unseen = { .begin_ns = EVENTS_EPOCH_NS + 70 * NS_PER_MS };

	fall_asleep(collector, false, 10 * NS_PER_MS); /* its end is lost */
	wake_up(collector, fall_asleep(collector, true, 50 * NS_PER_MS), 55 * NS_PER_MS);
	fall_asleep(collector, false, 60 * NS_PER_MS); /* so are its end and the next beginning */
	wake_up(collector, unseen, 90 * NS_PER_MS);
	CLEANUP(profile_destroyp) struct profile *profile = seal(collector, 100);

	assert_int_equal(weight_in(profile, "go_right"), 5);
	assert_int_equal(weight_in(profile, FRAME_SLEEPING), 5);
}

TEST(sleeps_shorter_than_an_interval_weigh_what_they_last)
{
	CLEANUP(collector_destroyp) struct collector *collector = with_process();
	int64_t now_ns = 0, slept_ns[2] = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 4000; i++) {
		bool is_long = i % 10 == 0;
		int64_t length_ns = 1 + random_below(&seed, is_long ? 9 * NS_PER_MS : NS_PER_MS);
		struct wait wait = fall_asleep(collector, is_long, now_ns += NS_PER_US);

		wake_up(collector, wait, now_ns += length_ns);
		slept_ns[is_long] += length_ns;
	}
	CLEANUP(profile_destroyp) struct profile *profile = seal(collector, now_ns / NS_PER_MS + 1);
	int64_t short_ms = slept_ns[0] / NS_PER_MS,
		total_ms = (slept_ns[0] + slept_ns[1]) / NS_PER_MS;

	assert_in_range(weight_in(profile, FRAME_SLEEPING), total_ms, total_ms + 1);
	assert_in_range(weight_in(profile, "go_left"), short_ms - 30, short_ms + 30);
}

TEST(an_exited_process_is_in_its_chunk_and_in_no_later_one)
{
	CLEANUP(collector_destroyp) struct collector *collector = with_process();

	events_start_process(collector, PID + 1, PID, NS_PER_MS);
	events_send_task(collector, EVENT_EXIT, PID + 1, PID + 1, 2 * NS_PER_MS);
	assert_int_equal(collector_process_count(collector), 1);
	CLEANUP(profile_destroyp) struct profile *first = seal(collector, 10);
	CLEANUP(profile_destroyp) struct profile *second = seal(collector, 20);

	assert_int_equal(first->processes.count, 2);
	assert_int_equal(second->processes.count, 1);
	assert_int_equal(second->processes.items[0].pid.number, PID);
}

/* As losses can leave them. The sanitizers are the main judges. */
TEST(lifetime_events_in_any_order_leave_every_track_named)
{
	static const enum event_kind kinds[] = { EVENT_FORK,   EVENT_FOUND, EVENT_EXEC,
						 EVENT_RENAME, EVENT_EXIT,  EVENT_GONE,
						 EVENT_DROPPED };
	CLEANUP(collector_destroyp)
	struct collector *collector = events_collector(events_options());
	uint64_t seed = 2;

	for (int64_t chunk = 1; chunk <= 50; chunk++) {
		for (int64_t i = 0; i < 200; i++)
			events_send_task(collector, kinds[random_below(&seed, ARRAY_SIZE(kinds))],
					 PID + random_below(&seed, 4), PID + random_below(&seed, 8),
					 (chunk - 1) * NS_PER_MS + i);
		CLEANUP(profile_destroyp) struct profile *profile = seal(collector, chunk);

		assert_in_range(collector_process_count(collector), 0, 4);
		vec_for_each(thread, &profile->threads) {
			const struct profile_process *process =
				&profile->processes.items[thread->process];

			assert_string_equal(profile_string(profile, thread->name), "made-up");
			assert_string_equal(profile_string(profile, process->name), "made-up");
		}
	}
}

TEST(the_latest_mapping_owns_each_address)
{
	CLEANUP(address_space_deinit) struct address_space space = { 0 };
	uint32_t owners[64] = { 0 };
	uint64_t seed = 3;

	for (uint32_t module = 1; module < 2000; module++) {
		uint32_t start = random_below(&seed, 56), end = start + 1 + random_below(&seed, 8);
		uint32_t found[ARRAY_SIZE(owners)] = { 0 };
		uint64_t previous_end = 0;

		address_space_map(&space, (struct code_region){ start, end, .module = module });
		while (start < end)
			owners[start++] = module;
		vec_for_each(region, &space) {
			assert_in_range(region->start, previous_end, region->end - 1);
			for (previous_end = region->start; previous_end < region->end;
			     previous_end++)
				found[previous_end] = region->module;
		}
		assert_memory_equal(found, owners, sizeof(owners));
	}
}

TEST(a_compiled_glob_agrees_with_fnmatch)
{
	static const char *const parts[] = { "a",    "b",    "*",   "?",
					     "[ab]", "[!a]", "\\*", "[[:digit:]]" };
	uint64_t seed = 4;

	for (int round = 0; round < 2000; round++) {
		char pattern[64] = "", name[8] = "", *end = pattern;
		uint64_t positions = 1;
		struct glob glob;

		for (uint32_t left = random_below(&seed, 5); left > 0; left--)
			end = stpcpy(end, parts[random_below(&seed, ARRAY_SIZE(parts))]);
		assert_ok(glob_compile(pattern, VERDICT_INCLUDE, &glob, 1));
		for (uint32_t i = 0, length = random_below(&seed, 5); i < length; i++) {
			name[i] = "ab*1"[random_below(&seed, 4)];
			positions = (positions << 1 & glob.accepts[(uint8_t)name[i]]) |
				    (positions & glob.stays);
		}
		assert_int_equal(!!(positions & glob.final), fnmatch(pattern, name, 0) == 0);
	}
}

TEST(a_command_line_is_quoted_as_a_shell_needs_it)
{
	static const char arguments[] = "sh\0-c\0echo 'hi'\0\0cut";
	AUTO_FREE char *line = describe_arguments(
		(struct bytes){ (const uint8_t *)arguments, sizeof(arguments) - 1 });

	assert_string_equal(line, "sh -c 'echo '\\''hi'\\''' '' cut");
}
