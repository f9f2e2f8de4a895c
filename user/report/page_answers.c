#include "report/page_answers.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

enum {
	CHART_GROUPS = 7
};

static void put_span(struct json_writer *json, struct span span)
{
	json_put_int(json, "from", span.start_ns / NS_PER_MS);
	json_put_int(json, "to", howmany(span.end_ns, NS_PER_MS));
}

void page_put_store(struct json_writer *json, const void *named_survey)
{
	const struct named_survey *named = named_survey;
	const struct store_survey *survey = named->survey;
	AUTO_FREE char *title = text_repaired(named->directory, strlen(named->directory));

	json_begin_object(json, "store");
	json_put_string(json, "title", title);
	put_span(json, survey->span);
	json_begin_array(json, "gaps");
	vec_for_each(gap, &survey->gaps) {
		json_begin_object(json, NULL);
		put_span(json, *gap);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "triggers");
	vec_for_each(trigger, &survey->triggers) {
		json_begin_object(json, NULL);
		put_span(json, trigger->span);
		json_put_string(json, "cause", trigger->cause ?: "unknown");
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

struct ranked_group {
	double total;
	uint32_t group;
};

static int compare_groups(const void *a, const void *b)
{
	const struct ranked_group *left = a, *right = b;

	return COMPARE(right->total, left->total) ?: COMPARE(left->group, right->group);
}

static void put_steps(struct json_writer *json, const char *key, const double *values, size_t count,
		      double divisor)
{
	json_begin_array(json, key);
	for (size_t step = 0; step < count; step++)
		json_put_double(json, NULL, values[step] / divisor);
	json_end_array(json);
}

static void put_groups(struct json_writer *json, const struct trend *trend)
{
	const size_t steps = trend->step_count;
	CLEANUP(vec_free) VEC(struct ranked_group) ranked = { 0 };
	AUTO_FREE double *rest = xcalloc(steps, sizeof(double));

	for (uint32_t group = 0; group < trend->groups.strings.count; group++) {
		vec_push(&ranked, (struct ranked_group){ 0, group });
		for (size_t step = 0; step < steps; step++)
			vec_last(&ranked)->total += trend_line(trend, group)[step];
	}
	vec_sort(&ranked, compare_groups);
	json_begin_array(json, "groups");
	vec_for_each(each, &ranked) {
		const double *line = trend_line(trend, each->group);

		if (each - ranked.items >= CHART_GROUPS) {
			for (size_t step = 0; step < steps; step++)
				rest[step] += line[step];
			continue;
		}
		json_begin_object(json, NULL);
		json_put_string(json, "value", string_table_get(&trend->groups, each->group));
		put_steps(json, "amounts", line, steps, 1);
		json_end_object(json);
	}
	json_end_array(json);
	put_steps(json, "rest", rest, ranked.count > CHART_GROUPS ? steps : 0, 1);
}

static void put_names(struct json_writer *json, const char *key, const struct string_table *names)
{
	json_begin_array(json, key);
	vec_for_each(name, &names->strings)
		json_put_string(json, NULL, *name);
	json_end_array(json);
}

void page_put_trend(struct json_writer *json, const void *whole_trend)
{
	const struct trend *trend = whole_trend;

	json_put_ms(json, "from", trend->begin_unix_ns);
	json_put_ms(json, "step", trend->step_ns);
	json_put_string(json, "measure", trend->measure);
	json_put_string(json, "unit", unit_key(trend->unit));
	put_steps(json, "recordedMs", trend->recorded_ns, trend->step_count, NS_PER_MS);
	put_groups(json, trend);
	put_names(json, "keys", &trend->keys);
	put_names(json, "measures", &trend->measures);
}
