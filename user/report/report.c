#include "report/report.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/sections.h"
#include "report/summary.h"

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

struct overview {
	const struct tally *tally;
	const struct quality *quality;
};

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct overview *overview = subject;

	summary_print_totals(terminal, overview->tally, overview->quality);
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct tally *tally = ((const struct overview *)subject)->tally;
	const struct quality *quality = ((const struct overview *)subject)->quality;
	const struct profile *profile = tally->profile;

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
	json_put_double(json, "lost_ms", fact_number(profile, QUALITY_SECTION, QUALITY_LOST_TIME));
	json_put_double(json, "unsampled_ms",
			fact_number(profile, QUALITY_SECTION, QUALITY_UNSAMPLED_TIME));
	json_put_double(json, "oversampled_ms",
			fact_number(profile, QUALITY_SECTION, QUALITY_OVERSAMPLED_TIME));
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
	TRY(print_report(style,
			 (struct report_summary){ &(struct overview){ tally, &quality },
						  say_summary, put_summary },
			 tables));
	if (with_quality && !style->as_json)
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

/* The length of a name without the parameters that tell it from its overloads. */
static size_t bare_length(const char *name)
{
	const char *at = strrchr(name, ')');

	if (!at || strpbrk(at, ":>}") || text_ends_with(name, "operator()"))
		return strlen(name);
	for (int depth = 0; at > name && (depth += (*at == ')') - (*at == '('));)
		at--;
	return at > name ? (size_t)(at - name) : strlen(name);
}

enum fit {
	FIT_NONE,
	FIT_PART,
	FIT_BARE,
	FIT_WHOLE,
};

static enum fit fit_of(const char *name, const char *wanted)
{
	if (text_starts_with(name, wanted) && !name[strlen(wanted)])
		return FIT_WHOLE;
	if (text_starts_with(name, wanted) && bare_length(name) == strlen(wanted))
		return FIT_BARE;
	return strstr(name, wanted) ? FIT_PART : FIT_NONE;
}

/* Chooses the functions that fit best, which must have one name but for their parameters. */
static struct error *choose_functions(const struct tally *tally, const char *wanted,
				      bool *is_chosen)
{
	CLEANUP(string_table_deinit) struct string_table names = { 0 };
	CLEANUP(vec_free) struct u32_vec examples = { 0 };
	AUTO_FREE char *list = xstrdup("");
	enum fit best = FIT_PART;

	for (uint32_t i = 0; i < tally->functions.count; i++)
		best = MAX(best, fit_of(tally_function_name(tally, i), wanted));
	for (uint32_t i = 0; i < tally->functions.count; i++) {
		const char *name = tally_function_name(tally, i);

		is_chosen[i] = fit_of(name, wanted) == best;
		if (is_chosen[i] &&
		    string_table_intern_bytes(&names, name, bare_length(name)) == examples.count)
			vec_push(&examples, i);
	}
	if (!examples.count)
		return error_new("no function in the profile has '%s' in its name", wanted);
	if (examples.count == 1)
		return NULL;
	for (uint32_t i = 0; i < examples.count && i < CANDIDATE_LIMIT; i++) {
		AUTO_FREE char *earlier = list;

		list = xasprintf("%s%s'%s'", earlier, i ? ", " : "",
				 tally_function_name(tally, examples.items[i]));
	}
	return error_new(
		"%zu functions have '%s' in their names, such as %s; give more of the name",
		examples.count, wanted, list);
}

struct error *report_print_function(const struct profile *profile, const char *name,
				    const struct report_style *style)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };

	tally_init(&tally, profile);
	AUTO_FREE bool *is_chosen = xcalloc(tally.functions.count, sizeof(bool));

	TRY(choose_functions(&tally, name, is_chosen));
	vec_push(&tables, chosen_functions(&tally, is_chosen));
	vec_push(&tables, callers_of(&tally, is_chosen));
	vec_push(&tables, callees_of(&tally, is_chosen));
	vec_push(&tables, hot_lines(&tally, is_chosen));
	return print_tables(&tally, &tables, false, style);
}
