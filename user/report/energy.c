#include "base/text.h"
#include "report/events.h"

enum {
	JOULES,
	WATTS,
	ZONE
};

static const struct result_column energy_columns[] = {
	[JOULES] = { "joules", "Joules", CELL_RATIO },
	[WATTS] = { "watts", "Mean watts", CELL_RATIO },
	[ZONE] = { "zone", "Zone", CELL_TEXT },
};

static struct result_table list_zones(const struct profile *profile)
{
	struct result_table table = RESULT_TABLE_INIT("energy", "Energy", energy_columns);

	vec_for_each(counter, &profile->counters) {
		if (counter->kind != COUNTER_ENERGY || counter->points.count < 2)
			continue;
		struct counter_point first = counter->points.items[0],
				     last = *vec_last(&counter->points);
		const char *name =
			profile_string(profile, profile->processes.items[counter->process].name);
		double joules = ((double)last.level - first.level) / PWH_PER_JOULE;
		double ms = ns_to_ms((double)last.time_ns - first.time_ns) - unrecorded_ms(profile);

		if (text_starts_with(name, ENERGY_TRACK_PREFIX))
			name += strlen(ENERGY_TRACK_PREFIX);
		result_add(&table, NUMBER(joules), NUMBER(share_of(joules, ms / 1000)), TEXT(name));
	}
	if (table.cells.count)
		table.note = "This is the whole machine's, whichever processes were recorded.";
	return table;
}

struct result_table energy_by_zone(const struct tally *tally)
{
	return list_zones(tally->profile);
}

void say_energy(const struct terminal *terminal, const struct profile *profile)
{
	CLEANUP(result_deinit) struct result_table zones = list_zones(profile);

	result_sort(&zones, 1);
	if (zones.cells.count)
		terminal_say(terminal, "Energy: %.2f J in %s, a mean of %.2f W.",
			     zones.cells.items[JOULES].number, zones.cells.items[ZONE].text,
			     zones.cells.items[WATTS].number);
}
