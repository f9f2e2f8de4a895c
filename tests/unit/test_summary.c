#include "support/test.h"

#include "base/clock.h"
#include "report/summary.h"

static uint32_t add_stack(struct profile *profile, uint32_t parent, const char *name,
			  uint8_t category)
{
	uint32_t frame = profile_add_label_frame(profile, name, category, 0);

	return profile_add_stack(profile, (struct profile_stack){ parent, frame });
}

/* Of 10000 samples one is broken and 2000 have no name. A CPU's track repeats them all. */
static struct profile *make_profile(void)
{
	struct profile *profile = profile_create();
	uint32_t root = add_stack(profile, NO_INDEX, "main", CATEGORY_USER);
	uint32_t notice = add_stack(profile, NO_INDEX, FRAME_INCOMPLETE_PREFIX "no rule]", 0);
	uint32_t broken = add_stack(profile, notice, "idct", CATEGORY_USER);
	const struct profile_sample samples[] = {
		{ .stack = NO_INDEX, .cpu_ns = 5 },
		{ .stack = add_stack(profile, root, "work", CATEGORY_USER),
		  .value = 7999 * NS_PER_MS },
		{ .stack = add_stack(profile, root, "0x7f00", CATEGORY_USER),
		  .value = 2000 * NS_PER_MS },
		{ .stack = broken, .value = 1 * NS_PER_MS },
		{ .stack = add_stack(profile, broken, FRAME_SLEEPING, CATEGORY_IDLE),
		  .series = SERIES_WAIT,
		  .value = 30 * NS_PER_MS },
	};

	profile->interval_ns = NS_PER_MS;
	profile->end_ns = 12 * NS_PER_SECOND;
	vec_push(&profile->processes, (struct profile_process){ 0 });
	for (int i = 0; i < 2; i++) {
		vec_push(&profile->threads, (struct profile_thread){ .is_cpu_track = i });
		vec_append(&vec_last(&profile->threads)->samples, samples, ARRAY_SIZE(samples));
	}
	profile_add_number_fact(profile, QUALITY_SECTION, QUALITY_LOST_SAMPLES, "integer", 0);
	profile_add_text_fact(profile, "Advice", "node", "Use a flag.");
	return profile;
}

TEST(the_summary_gives_samples_losses_hot_functions_flaws_and_advice)
{
	CLEANUP(profile_destroyp) struct profile *profile = make_profile();
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	summary_print(out, profile);
	fclose(out);
	assert_string_equal(
		text, "10000 samples (10.00 s of CPU) in 12.00 s, from 1 thread of 1 process.\n"
		      "Complete stacks: 99.9% on a CPU, 0.0% of waits.\n"
		      "Lost: nothing.\n"
		      "\nHottest functions\n"
		      "    Self      %   Total      %  Library  Function\n"
		      "  8.00 s  80.0%  8.00 s  80.0%  -        work\n"
		      "  2.00 s  20.0%  2.00 s  20.0%  -        0x7f00\n"
		      "  1.0 ms   0.0%  1.0 ms   0.0%  -        idct\n"
		      "\nWhere stacks broke\n"
		      "  Of CPU  Of waits  Reason   Library  Function\n"
		      "    0.0%    100.0%  no rule  -        idct\n"
		      "\nCode without symbols\n"
		      "   Self  Total  Build id  Library\n"
		      "  20.0%  20.0%  -         [no file]\n"
		      "\nTo name the code in [no file], have its runtime write /tmp/perf-PID.map.\n"
		      "Use a flag.\n");
}

TEST(the_profile_carries_the_same_figures)
{
	static const struct {
		const char *label;
		double value;
	} facts[] = {
		{ "Samples on a CPU", 10000 },
		{ "Samples off the CPU", 30 },
		{ "Complete stacks on a CPU", 0.9999 },
		{ "Incomplete: no rule", 31 },
		{ "Broke in idct (no file): no rule", 31 },
		{ "Without symbols: [no file]", 0.2 },
	};
	CLEANUP(profile_destroyp) struct profile *profile = make_profile();

	quality_add_facts(profile);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		assert_true(fact_number(profile, QUALITY_SECTION, facts[i].label) ==
			    facts[i].value);
}
