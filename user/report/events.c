#include "report/events.h"

#include <math.h>
#include <sys/param.h>

#include "profile/event_facts.h"

/* A counter's unfinished periods, and the profiler's own programs, take a little in any case. */
#define NOTABLE_SHARE 0.02

enum {
	/* With fewer samples of either event, a ratio is mostly chance. */
	FEWEST_IPC_SAMPLES = 20
};

static const struct result_column ipc_columns[] = {
	{ "cycles", "Cycles", CELL_INTEGER },
	{ "cycles_share", "%", CELL_SHARE },
	{ "instructions", "Instructions", CELL_INTEGER },
	{ "ipc", "Per cycle", CELL_RATIO },
	{ "library", "Library", CELL_TEXT },
	{ "function", "Function", CELL_TEXT },
};

/* One event's values and real samples, by function. */
struct event_costs {
	struct cost *values, *samples;
	double sum;
};

static void event_costs_deinit(struct event_costs *costs)
{
	free(costs->values);
	free(costs->samples);
}

static struct event_costs cost_event(const struct profile *profile, uint32_t series)
{
	struct profile of_event = *profile;
	CLEANUP(tally_deinit) struct tally tally;

	of_event.measure = series;
	of_event.waits = WAITS_LEFT_OUT;
	tally_init(&tally, &of_event);
	struct event_costs costs = {
		.values = tally_groups(&tally, tally.function_of_stack, tally.functions.count),
		.sum = tally.sum.measured,
	};

	tally.weighing = WEIGH_COUNT;
	tally_recount(&tally, INT64_MIN, INT64_MAX);
	costs.samples = tally_groups(&tally, tally.function_of_stack, tally.functions.count);
	return costs;
}

/* The two must count the same code, as `cycles:u` and `instructions:u` do. */
static bool find_pair(const struct profile *profile, uint32_t *cycles, uint32_t *instructions)
{
	for (*instructions = SERIES_OF_TIME_COUNT; *instructions < profile->series.count;
	     ++*instructions) {
		const char *name =
			profile_string(profile, profile_series(profile, *instructions)->name);

		if (strncasecmp(name, "instructions", strlen("instructions")) != 0)
			continue;
		AUTO_FREE char *partner = xasprintf("cpu-cycles%s", name + strlen("instructions"));

		*cycles = MIN(profile_find_series(profile, partner),
			      profile_find_series(profile, partner + strlen("cpu-")));
		if (*cycles != NO_INDEX)
			return true;
	}
	return false;
}

struct result_table functions_by_ipc(const struct tally *tally)
{
	struct result_table table = RESULT_TABLE_INIT("ipc", "Instructions per cycle", ipc_columns);
	uint32_t cycles_series, instructions_series;

	if (!find_pair(tally->profile, &cycles_series, &instructions_series))
		return table;
	CLEANUP(event_costs_deinit)
	struct event_costs cycles = cost_event(tally->profile, cycles_series);
	CLEANUP(event_costs_deinit)
	struct event_costs instructions = cost_event(tally->profile, instructions_series);

	for (uint32_t i = 0; i < tally->functions.count; i++) {
		double spent = cycles.values[i].self.measured,
		       done = instructions.values[i].self.measured;
		bool is_sure = fmin(cycles.samples[i].self.measured,
				    instructions.samples[i].self.measured) >= FEWEST_IPC_SAMPLES;

		if (spent || done)
			result_add(&table, NUMBER(spent), NUMBER(share_of(spent, cycles.sum)),
				   NUMBER(done), NUMBER(is_sure ? share_of(done, spent) : NAN),
				   TEXT(tally_function_library(tally, i)),
				   TEXT(tally_function_name(tally, i)));
	}
	if (cycles.sum)
		table.note = result_format(&table, "In all, %.2f instructions per cycle.",
					   instructions.sum / cycles.sum);
	return table;
}

static void say_flaws_of(const struct terminal *terminal, const char *name,
			 struct event_facts facts)
{
	double missed = share_of(facts.counted - facts.seen, facts.counted);
	double running = share_of(facts.running_ms, facts.enabled_ms);

	if (facts.lost > 0)
		terminal_say(terminal, "Lost: the samples of %.0f %s.", facts.lost, name);
	if (missed > NOTABLE_SHARE)
		terminal_say(
			terminal,
			"Lost: %s of the machine's %s gave no sample, as their interrupts came "
			"while a BPF program ran, or were still to come.",
			number_text(CELL_SHARE, missed).text, name);
	if (facts.throttles > 0)
		terminal_say(terminal,
			     "Lost: the kernel throttled %s %.0f times, each for up to a tick.",
			     name, facts.throttles);
	if (running == 0)
		terminal_say(terminal, "Lost: %s never got one of the processor's counters.", name);
	else if (running < 1 - NOTABLE_SHARE)
		terminal_say(terminal,
			     "%s had one of the processor's counters for %s of the time; its "
			     "figures are "
			     "scaled up to the whole.",
			     name, number_text(CELL_SHARE, running).text);
}

void say_event_flaws(const struct terminal *terminal, const struct profile *profile)
{
	for (uint32_t series = SERIES_OF_TIME_COUNT; series < profile->series.count; series++) {
		const char *name = profile_string(profile, profile_series(profile, series)->name);

		say_flaws_of(terminal, name, event_facts_find(profile, name));
	}
}
