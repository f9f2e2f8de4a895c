#include "support/test.h"

#include "base/clock.h"
#include "report/quality.h"
#include "support/events.h"

enum {
	PID = 4000000
};

/* A thread that never leaves its CPU, and the kernel's figure for it. */
struct runner {
	struct collector *collector;
	int64_t time_ms, charged_ms;
	int64_t shown_ms; /* what the kernel has published of `charged_ms` */
};

static struct runner start_runner(void)
{
	struct runner runner = { events_collector(events_options()) };

	events_start_process(runner.collector, PID, 0, 0);
	return runner;
}

static void tick(struct runner *runner, int64_t weight_ms, int64_t skipped_ms)
{
	struct stack_event event = {
		.usage.thread_cpu_ns = runner->shown_ms * NS_PER_MS,
		.sample = { .weight_ns = weight_ms * NS_PER_MS,
			    .doubtful_ns = skipped_ms * NS_PER_MS },
		.flags = CAPTURE_UNBROKEN,
	};

	runner->time_ms += weight_ms;
	events_send_stack(runner->collector, &event,
			  (struct event){ runner->time_ms * NS_PER_MS, PID, PID, EVENT_SAMPLE });
}

/* The kernel publishes every `lag_ms`, and charges `percent` of the time. */
static void run(struct runner *runner, int length_ms, int lag_ms, int percent)
{
	int64_t before_ms = runner->charged_ms;

	for (int ms = 1; ms <= length_ms; ms++) {
		runner->charged_ms = before_ms + ms * percent / 100;
		if (ms % lag_ms == 0)
			runner->shown_ms = runner->charged_ms;
		tick(runner, 1, 0);
	}
}

struct outcome {
	int64_t sampled_ms, heaviest_ms, unsampled_ms, oversampled_ms;
};

static struct outcome seal(struct runner *runner)
{
	CLEANUP(chunk_destroyp)
	struct chunk *chunk = events_seal(runner->collector, runner->time_ms * NS_PER_MS);
	struct outcome outcome = {
		.unsampled_ms = (int64_t)fact_number(chunk->profile, QUALITY_SECTION,
						     QUALITY_UNSAMPLED_TIME),
		.oversampled_ms = (int64_t)fact_number(chunk->profile, QUALITY_SECTION,
						       QUALITY_OVERSAMPLED_TIME),
	};

	vec_for_each(sample, &chunk->profile->threads.items[0].samples) {
		int64_t ms = (int64_t)sample->value / NS_PER_MS;

		outcome.sampled_ms += ms;
		outcome.heaviest_ms = ms > outcome.heaviest_ms ? ms : outcome.heaviest_ms;
	}
	return outcome;
}

static struct outcome finish(struct runner *runner)
{
	struct outcome outcome = seal(runner);

	collector_destroy(runner->collector);
	return outcome;
}

static struct outcome with_stall(int64_t charged_ms)
{
	struct runner runner = start_runner();

	run(&runner, 100, 4, 100);
	runner.charged_ms += charged_ms;
	tick(&runner, 50, 49);
	run(&runner, 100, 4, 100);
	return finish(&runner);
}

TEST(skipped_ticks_go_to_the_late_sample_if_the_kernel_charges_them)
{
	struct outcome outcome = with_stall(50);

	assert_int_equal(outcome.sampled_ms, 250);
	assert_int_equal(outcome.heaviest_ms, 50);
}

TEST(ticks_that_a_hypervisor_took_count_for_nothing)
{
	struct outcome outcome = with_stall(1);

	assert_in_range(outcome.sampled_ms, 201, 202);
	assert_in_range(outcome.heaviest_ms, 1, 2);
	assert_int_equal(outcome.oversampled_ms + outcome.unsampled_ms, 0);
}

TEST(a_figure_that_lags_by_a_second_is_no_difference)
{
	struct runner runner = start_runner();

	run(&runner, 2900, 1000, 100);
	struct outcome outcome = finish(&runner);

	assert_int_equal(outcome.sampled_ms, 2900);
	assert_int_equal(outcome.oversampled_ms + outcome.unsampled_ms, 0);
}

TEST(a_steady_difference_is_stated_in_the_chunk_that_has_it)
{
	struct runner runner = start_runner();

	run(&runner, 1000, 4, 90);
	assert_in_range(seal(&runner).oversampled_ms, 97, 103);
	run(&runner, 1000, 4, 100);
	struct outcome even = seal(&runner);

	assert_int_equal(even.oversampled_ms + even.unsampled_ms, 0);
	run(&runner, 1000, 4, 150);
	assert_in_range(finish(&runner).unsampled_ms, 495, 505);
}

TEST(samples_of_an_earlier_rate_keep_their_time)
{
	struct runner runner = start_runner();

	run(&runner, 10, 4, 100);
	tick(&runner, 52, 0);
	assert_int_equal(finish(&runner).sampled_ms, 62);
}
