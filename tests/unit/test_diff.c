#include "support/test.h"

#include "report/change.h"
#include "report/stable_name.h"

#define THRESHOLD ((struct threshold){ .share = 0.05 })

enum {
	TRIAL_COUNT = 100,
	MOST_FUNCTIONS = 200,
};

struct experiment {
	uint32_t function_count; /* the first takes `first_permille` of OLD; the rest share alike */
	uint32_t first_permille;
	uint32_t first_percent; /* of its old time, in NEW */
	uint32_t samples[SIDE_COUNT];
};

struct outcome {
	int found; /* trials in which the first function was judged slower */
	int wrong; /* trials with any other significant verdict */
};

static void draw_samples(struct change *changes, const struct experiment *experiment, int side,
			 uint64_t *seed)
{
	uint32_t first =
		experiment->first_permille * (side == NEW ? experiment->first_percent : 100);
	uint32_t rest = (1000 - experiment->first_permille) * 100;

	for (uint32_t i = 0; i < experiment->samples[side]; i++) {
		uint32_t other = 1 + random_below(seed, experiment->function_count - 1);

		changes[random_below(seed, first + rest) < first ? 0 : other].samples[side]++;
	}
}

static struct outcome run_trials(struct experiment experiment)
{
	struct outcome outcome = { 0 };
	uint64_t seed = 1;

	for (int trial = 0; trial < TRIAL_COUNT; trial++) {
		struct change changes[MOST_FUNCTIONS] = { 0 };
		size_t count = experiment.function_count;
		int significant = 0;

		draw_samples(changes, &experiment, OLD, &seed);
		draw_samples(changes, &experiment, NEW, &seed);
		changes_judge(changes, count, baseline_choose(changes, count, 1, THRESHOLD),
			      THRESHOLD);
		for (size_t i = 0; i < count; i++)
			significant += verdict_is_significant(changes[i].verdict);
		int found = changes[0].verdict == VERDICT_SLOWER;

		outcome.found += found;
		outcome.wrong += significant > found;
	}
	return outcome;
}

TEST(noise_rarely_passes_however_many_functions_and_whatever_the_lengths)
{
	static const struct experiment unchanged[] = {
		{ 2, 500, 100, { 1000, 1000 } },
		{ 200, 300, 100, { 20000, 26000 } },
		{ 200, 300, 100, { 500, 20000 } },
		{ 20, 900, 100, { 3000, 100 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(unchanged); i++) {
		struct outcome outcome = run_trials(unchanged[i]);

		assert_in_range(outcome.found + outcome.wrong, 0, 3);
	}
}

TEST(a_tenth_more_is_found_and_makes_nothing_else_look_faster)
{
	static const struct experiment planted[] = {
		{ 5, 300, 110, { 30000, 36000 } },
		{ 200, 400, 110, { 40000, 30000 } },
		{ 4, 800, 110, { 40000, 43200 } },
		{ 2, 500, 110, { 30000, 31500 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(planted); i++) {
		struct outcome outcome = run_trials(planted[i]);

		assert_in_range(outcome.found, 95, TRIAL_COUNT);
		assert_in_range(outcome.wrong, 0, 3);
	}
}

TEST(profiles_with_no_function_in_common_get_finite_figures)
{
	struct change changes[] = { { { 1000, 0 } }, { { 0, 2000 } } };

	changes_judge(changes, 2, baseline_choose(changes, 2, 1, THRESHOLD), THRESHOLD);
	assert_int_equal(changes[0].verdict, VERDICT_FASTER);
	assert_int_equal(changes[1].verdict, VERDICT_SLOWER);
	assert_float_equal(changes[1].scaled_new_samples, 1000, 0);
}

TEST(names_lose_what_a_build_made_up_and_nothing_else)
{
	static const char *const names[][2] = {
		{ "scan.constprop.0.isra.12", "scan" },
		{ "scan.cold", "scan" },
		{ "scan.llvm.1234567890", "scan" },
		{ "ns::f(int) [clone .part.0] [clone .cold]", "ns::f(int)" },
		{ "ns::f(int) (.llvm.42)", "ns::f(int)" },
		{ "app::run::h0123456789abcdef", "app::run" },
		{ "app[0123456789abcdef]::run::<core[123456789abcdef]::T>", "app::run::<core::T>" },
		{ "App$$Lambda/0x0000000800c03000.run", "App$$Lambda.run" },
		{ "main.partition" },
		{ "main.(*Tree).colder" },
		{ "ns::hash" },
		{ "f(char (&) [16])" },
		{ "printf(char const*, ...)" },
		{ "[incomplete stack: no rule]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(regfree) regex_t made_up;

		stable_name_init(&made_up);
		AUTO_FREE char *stable = stable_function_name(&made_up, names[i][0]);

		assert_string_equal(stable, names[i][1] ?: names[i][0]);
	}
}
