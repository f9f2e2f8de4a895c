#include "profile/measure.h"

static const struct {
	struct measure_words words;
	uint32_t series;
	enum waits_role waits;
} measures[] = {
	[MEASURE_CPU] = { { "cpu", "CPU", "CPU time" }, SERIES_CPU, WAITS_LEFT_OUT },
	[MEASURE_WAITING] = { { "waiting", "waiting", "Waiting" }, SERIES_WAIT, WAITS_LEFT_OUT },
	[MEASURE_WALL] = { { "wall", "wall time", "Wall time" }, SERIES_CPU, WAITS_ADDED },
};

struct error *measure_parse(const char *name, enum measure *measure)
{
	for (*measure = MEASURE_CPU; *measure < ARRAY_SIZE(measures); ++*measure)
		if (strcasecmp(name, measures[*measure].words.name) == 0)
			return NULL;
	return error_usage("there is no measure '%s'; choose cpu, waiting or wall", name);
}

struct error *profile_choose_measure(struct profile *profile, enum measure measure)
{
	const char *off_cpu = profile_fact_text(profile, SETTINGS_SECTION, "sampling.off_cpu");

	if (measure == MEASURE_USUAL)
		return NULL;
	if (measure != MEASURE_CPU && off_cpu && strcmp(off_cpu, "false") == 0)
		return error_new("--measure %s needs waits; record with --off-cpu",
				 measures[measure].words.name);
	profile->measure = measures[measure].series;
	profile->waits = measures[measure].waits;
	return NULL;
}

struct measure_words profile_measure_words(const struct profile *profile)
{
	if (profile->measure == SERIES_WAIT)
		return measures[MEASURE_WAITING].words;
	return measures[profile->waits == WAITS_ADDED ? MEASURE_WALL : MEASURE_CPU].words;
}
