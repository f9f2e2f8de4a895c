#include "profile/measure.h"

enum {
	MEASURE_CPU,
	MEASURE_WAITING,
	MEASURE_WALL,
};

static const struct {
	struct measure_words words;
	uint32_t series;
	enum waits_role waits;
} times[] = {
	[MEASURE_CPU] = { { "cpu", "CPU", "CPU time" }, SERIES_CPU, WAITS_LEFT_OUT },
	[MEASURE_WAITING] = { { "waiting", "waiting", "Waiting" }, SERIES_WAIT, WAITS_LEFT_OUT },
	[MEASURE_WALL] = { { "wall", "wall time", "Wall time" }, SERIES_CPU, WAITS_ADDED },
};

/* Any other series is an event's, and goes by its name. */
static const struct measure_words memories[] = {
	{ "allocated", "allocated memory", "Allocated", UNIT_BYTES },
	{ "retained", "retained memory", "Retained", UNIT_BYTES },
	{ "allocations", "allocations", "Allocations", UNIT_COUNT },
	{ "retained-blocks", "retained blocks", "Retained blocks", UNIT_COUNT },
};

const char *unit_key(enum measure_unit unit)
{
	return unit == UNIT_TIME ? "ms" : unit == UNIT_BYTES ? "bytes" : "count";
}

enum measure_unit profile_series_unit(const struct profile *profile, uint32_t series)
{
	if (series_is_time(series))
		return UNIT_TIME;
	return profile_string_is(profile, profile_series(profile, series)->unit, "bytes")
		       ? UNIT_BYTES
		       : UNIT_COUNT;
}

static const char *series_name(const struct profile *profile, uint32_t series)
{
	return profile_string(profile, profile_series(profile, series)->name);
}

uint32_t profile_find_series(const struct profile *profile, const char *name)
{
	for (uint32_t series = SERIES_OF_TIME_COUNT; series < profile->series.count; series++)
		if (strcasecmp(name, series_name(profile, series)) == 0 &&
		    !series_is_hidden(profile, series))
			return series;
	return NO_INDEX;
}

uint32_t profile_name_series(struct profile *profile, const char *name, enum measure_unit unit)
{
	struct profile_series type = { profile_intern(profile, name),
				       profile_intern(profile, unit_key(unit)) };

	return profile->series.count < MAX_SERIES ? profile_add_series(profile, type)
						  : table_index(&profile->series, &type);
}

static bool has_waits(const struct profile *profile)
{
	const char *off_cpu = profile_fact_text(profile, SETTINGS_SECTION, "sampling.off_cpu");

	return !off_cpu || strcmp(off_cpu, "false") != 0;
}

struct string_vec profile_list_measures(const struct profile *profile)
{
	struct string_vec names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (i == MEASURE_CPU || has_waits(profile))
			vec_push(&names, xstrdup(times[i].words.name));
	for (uint32_t series = SERIES_OF_TIME_COUNT; series < profile->series.count; series++)
		if (!series_is_hidden(profile, series))
			vec_push(&names, xstrdup(series_name(profile, series)));
	return names;
}

static struct error *not_recorded(const struct profile *profile, const char *name)
{
	CLEANUP(string_vec_free) struct string_vec names = profile_list_measures(profile);
	AUTO_FREE char *list = string_vec_join(&names, ", ");

	for (size_t i = 0; i < ARRAY_SIZE(memories); i++)
		if (strcasecmp(name, memories[i].name) == 0)
			return error_new("--measure %s needs allocations; record with --heap",
					 name);
	return error_usage("there is no measure '%s'; choose one of %s, or record an event with -e",
			   name, list);
}

struct error *profile_choose_measure(struct profile *profile, const char *name)
{
	if (!name)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (strcasecmp(name, times[i].words.name) != 0)
			continue;
		if (i != MEASURE_CPU && !has_waits(profile))
			return error_new("--measure %s needs waits; record with --off-cpu",
					 times[i].words.name);
		profile->measure = times[i].series;
		profile->waits = times[i].waits;
		return NULL;
	}
	uint32_t series = profile_find_series(profile, name);

	if (series == NO_INDEX)
		return not_recorded(profile, name);
	profile->measure = series;
	profile->waits = WAITS_LEFT_OUT;
	return NULL;
}

struct measure_words profile_measure_words(const struct profile *profile)
{
	if (profile->measure == SERIES_WAIT)
		return times[MEASURE_WAITING].words;
	if (profile->measure == SERIES_CPU)
		return times[profile->waits == WAITS_ADDED ? MEASURE_WALL : MEASURE_CPU].words;
	const char *name = series_name(profile, profile->measure);
	enum measure_unit unit = profile_series_unit(profile, profile->measure);

	for (size_t i = 0; i < ARRAY_SIZE(memories); i++)
		if (strcmp(name, memories[i].name) == 0 && unit == memories[i].unit)
			return memories[i];
	return (struct measure_words){ name, name, name, unit };
}
