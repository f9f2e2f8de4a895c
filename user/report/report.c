#include "report/report.h"

#include "report/functions.h"
#include "report/json.h"
#include "report/markers.h"
#include "report/summary.h"
#include "report/tasks.h"
#include "report/waits.h"

enum {
	CANDIDATE_LIMIT = 5
};

static struct result_table all_hot_lines(const struct tally *tally)
{
	return hot_lines(tally, NULL);
}

static const struct section {
	const char *name;
	struct result_table (*make)(const struct tally *tally); /* NULL for the quality's tables */
} all_sections[] = {
	{ "processes", processes_by_cpu },
	{ "threads", threads_by_cpu },
	{ "self", functions_by_self },
	{ "total", functions_by_total },
	{ "lines", all_hot_lines },
	{ "labels", time_by_label },
	{ "waits", top_waits },
	{ "wakers", top_wakers },
	{ "markers", marker_durations },
	{ "quality", NULL },
};

struct error *report_parse_sections(const char *list, uint32_t *sections)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest;

	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		size_t i = 0;

		while (i < ARRAY_SIZE(all_sections) && strcasecmp(all_sections[i].name, name) != 0)
			i++;
		if (i == ARRAY_SIZE(all_sections))
			return error_usage("a report has no section '%s'; it has %s", name,
					   REPORT_SECTION_NAMES);
		*sections |= 1U << i;
	}
	return NULL;
}

static void put_summary(struct json_writer *json, const struct tally *tally,
			const struct quality *quality)
{
	const struct profile *profile = tally->profile;

	json_begin_object(json, "summary");
	json_put_string(json, "title", profile_string(profile, profile->title));
	json_put_double(json, "duration_ms", ns_to_ms((double)profile->end_ns - profile->begin_ns));
	json_put_ms(json, "interval_ms", profile->interval_ns);
	json_put_double(json, "samples", tally->sum.measured);
	json_put_double(json, "cpu_ms", weight_to_ms(profile, tally->sum.measured));
	json_put_double(json, "wait_ms", weight_to_ms(profile, tally->sum.wait));
	json_put_double(json, "complete_share",
			share_of(quality->complete.measured, tally->sum.measured));
	json_put_double(json, "complete_wait_share",
			share_of(quality->complete.wait, tally->sum.wait));
	json_put_double(json, "lost_samples",
			fact_number(profile, QUALITY_SECTION, QUALITY_LOST_SAMPLES));
	json_put_double(json, "lost_events",
			fact_number(profile, QUALITY_SECTION, QUALITY_LOST_EVENTS));
	json_put_double(json, "unrecorded_ms", unrecorded_ms(profile));
	json_put_double(json, "waits_without_markers",
			fact_number(profile, QUALITY_SECTION, QUALITY_WAITS_WITHOUT_MARKERS));
	json_begin_array(json, "advice");
	vec_for_each(fact, &profile->facts)
		if (fact_is_advice(profile, fact))
			json_put_string(json, NULL, profile_string(profile, fact->text));
	json_end_array(json);
	json_end_object(json);
}

static struct error *print_tables(const struct tally *tally, struct result_vec *tables,
				  bool with_quality, const struct report_style *style)
{
	CLEANUP(quality_deinit) struct quality quality;

	quality_init(&quality, tally);
	if (with_quality) {
		vec_push(tables, result_view(&quality.breaks));
		vec_push(tables, result_view(&quality.unnamed));
	}
	vec_for_each(table, tables)
		result_limit(table, style->row_limit);
	if (style->as_json) {
		struct json_report report;

		json_report_begin(&report, style->terminal.out);
		put_summary(&report.json, tally, &quality);
		return json_report_end(&report, tables);
	}
	summary_print_totals(&style->terminal, tally, &quality);
	vec_for_each(table, tables)
		terminal_print_table(&style->terminal, table);
	if (with_quality)
		summary_print_advice(&style->terminal, tally->profile, &quality);
	return NULL;
}

struct error *report_print(const struct profile *profile, uint32_t sections,
			   const struct report_style *style)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };
	bool with_quality = false;

	tally_init(&tally, profile);
	for (size_t i = 0; i < ARRAY_SIZE(all_sections); i++) {
		if (sections && !(sections & 1U << i))
			continue;
		if (all_sections[i].make)
			vec_push(&tables, all_sections[i].make(&tally));
		else
			with_quality = true;
	}
	return print_tables(&tally, &tables, with_quality, style);
}

/* The function name that is `wanted`, or else the only one that holds it. */
static struct error *find_name(const struct tally *tally, const char *wanted, string_id *found)
{
	CLEANUP(table_deinit) struct table names = TABLE_INIT(string_id, string_id);
	AUTO_FREE char *list = xstrdup("");

	table_for_each(struct function, function, &tally->functions) {
		const char *name = profile_string(tally->profile, function->name);

		if (!strstr(name, wanted))
			continue;
		*found = function->name;
		if (strcmp(name, wanted) == 0)
			return NULL;
		table_intern(&names, found, NULL);
	}
	if (!names.count)
		return error_new("no function in the profile has '%s' in its name", wanted);
	if (names.count == 1)
		return NULL;
	for (uint32_t i = 0; i < names.count && i < CANDIDATE_LIMIT; i++) {
		AUTO_FREE char *earlier = list;

		list = xasprintf(
			"%s%s'%s'", earlier, i ? ", " : "",
			profile_string(tally->profile, *(string_id *)table_row(&names, i)));
	}
	return error_new("%u functions have '%s' in their names, such as %s; give more of the name",
			 names.count, wanted, list);
}

struct error *report_print_function(const struct profile *profile, const char *name,
				    const struct report_style *style)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };
	string_id found = NO_INDEX;

	tally_init(&tally, profile);
	TRY(find_name(&tally, name, &found));
	AUTO_FREE bool *is_chosen = xcalloc(tally.functions.count, sizeof(bool));

	for (uint32_t i = 0; i < tally.functions.count; i++)
		is_chosen[i] = ((struct function *)table_row(&tally.functions, i))->name == found;
	vec_push(&tables, chosen_functions(&tally, is_chosen));
	vec_push(&tables, callers_of(&tally, is_chosen));
	vec_push(&tables, callees_of(&tally, is_chosen));
	vec_push(&tables, hot_lines(&tally, is_chosen));
	return print_tables(&tally, &tables, false, style);
}
