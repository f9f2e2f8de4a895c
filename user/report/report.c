#include "report/report.h"

#include "base/date.h"
#include "profile/attributes.h"
#include "profile/measure.h"
#include "report/choice.h"
#include "report/events.h"
#include "report/heap_quality.h"
#include "report/summary.h"

static struct result_table all_hot_lines(const struct tally *tally)
{
	return hot_lines(tally, NULL);
}

#define NO_SAMPLES "the profile has no samples of the measure."
#define NO_WAITS "none were recorded."
#define MARKER_SECTIONS "wakers, markers, slowest, timeline"

static const struct section {
	const char *name;
	const char *if_empty;
	/* A section has one of these two, unless it is printed elsewhere. */
	struct result_table (*make)(const struct tally *tally);
	struct result_table (*ask)(const struct inquiry *inquiry);
	struct result_table (*ask_more)(const struct inquiry *inquiry);
	bool is_rare; /* left out, unless it has rows or is asked for */
} all_sections[] = {
	{ "processes", "the profile has none.", processes_by_cpu },
	{ "threads", "the profile has none.", threads_by_cpu },
	{ "self", NO_SAMPLES, .ask = functions_with_holders },
	{ "total", NO_SAMPLES, .ask = functions_by_total },
	{ "tree", "no function has 1% of the samples.", .ask = call_tree },
	{ "lines", "no sample has a line. Build with -g, or install debug packages.",
	  all_hot_lines },
	{ "ipc", "record with -e cycles,instructions.", functions_by_ipc, .is_rare = true },
	{ "labels", "the profile has no labels. A session file defines them.", time_by_label },
	{ "waits", NO_WAITS, .ask = top_waits, idle_threads },
	{ "wakers", NO_WAITS, .ask = top_wakers },
	{ "stalls", "none were recorded; --responsiveness watches for them.", .ask = longest_stalls,
	  .is_rare = true },
	{ "markers", "the profile has none.", .ask = marker_durations },
	{ "slowest", "no marker has a duration.", .ask = slowest_markers },
	{ "timeline",
	  "there is no tree of processes: none of them started another, or they are merged.",
	  .ask = process_timeline },
	{ "memory", "no process ran for long enough to have a curve of its memory.",
	  .ask = memory_by_process, memory_by_site },
	{ "energy", "record with --power.", energy_by_zone, .is_rare = true },
	{ "quality" },
	{ "trend" },
	{ "triggers" },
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

bool report_has_section(uint32_t sections, const char *list)
{
	uint32_t listed = 0;

	error_warn(report_parse_sections(list, &listed));
	return sections & listed;
}

struct overview {
	const struct tally *tally;
	const struct quality *quality;
	const struct result_vec *tables;
};

static const char *host_of(const struct profile *profile)
{
	vec_for_each(fact, &profile->facts)
		if (profile_string_is(profile, fact->section, "Recording") &&
		    profile_string_is(profile, fact->label, "Host"))
			return profile_string(profile, fact->text);
	return NULL;
}

/* Not finite if the profile does not say. */
static double start_unix_ms(const struct profile *profile)
{
	return profile->start_unix_ns > 0
		       ? ns_to_ms((double)profile->start_unix_ns + profile->begin_ns)
		       : __builtin_nan("");
}

static void say_when_and_where(const struct terminal *terminal, const struct profile *profile)
{
	const char *host = host_of(profile), *system = profile_string(profile, profile->system);
	int64_t unix_ns;
	bool has_time =
		profile->start_unix_ns > 0 &&
		!__builtin_add_overflow(profile->start_unix_ns, profile->begin_ns, &unix_ns);
	AUTO_FREE char *date = has_time ? spell_date(unix_ns) : NULL;

	if (date || host || system)
		terminal_say(terminal, "Recorded%s%s%s%s%s%s.", date ? " at " : "", date ?: "",
			     host ? " on " : "", host ?: "", system ? ", under " : "",
			     system ?: "");
}

static void say_summary(const struct terminal *terminal, const void *subject)
{
	const struct overview *overview = subject;

	summary_print_totals(terminal, overview->tally, overview->quality);
	say_when_and_where(terminal, overview->tally->profile);
}

static void put_measures(struct json_writer *json, const struct profile *profile)
{
	CLEANUP(string_vec_free) struct string_vec names = profile_list_measures(profile);

	json_begin_array(json, "measures");
	vec_for_each(name, &names)
		json_put_string(json, NULL, *name);
	json_end_array(json);
}

static void put_summary(struct json_writer *json, const void *subject)
{
	const struct tally *tally = ((const struct overview *)subject)->tally;
	const struct quality *quality = ((const struct overview *)subject)->quality;
	const struct profile *profile = tally->profile;

	json_put_string(json, "title", profile_string(profile, profile->title));
	json_put_double(json, "start_unix_ms", start_unix_ms(profile));
	json_put_string(json, "host", host_of(profile));
	json_put_string(json, "system", profile_string(profile, profile->system));
	json_put_double(json, "duration_ms", ns_to_ms((double)profile->end_ns - profile->begin_ns));
	json_put_ms(json, "interval_ms", profile->interval_ns);
	json_put_double(json, "samples", summary_sample_count(tally));
	json_put_double(json, "cpu_ms", weight_to_ms(profile, tally_on_cpu(tally)));
	json_put_string(json, "measure", profile_measure_words(profile).name);
	json_put_amount(json, "measured", profile_measure_words(profile).unit,
			weight_to_amount(profile, tally->sum.measured));
	put_measures(json, profile);
	json_put_double(json, "wait_ms", weight_to_ms(profile, tally->sum.wait));
	json_put_share(json, "complete_share",
		       share_of(quality->complete.measured, tally->sum.measured));
	json_put_share(json, "complete_wait_share",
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
	json_put_double(json, "samples_with_dropped_attributes",
			fact_number(profile, QUALITY_SECTION, QUALITY_DROPPED_ATTRIBUTES));
	heap_quality_put(json, profile);
	json_begin_array(json, "advice");
	vec_for_each(fact, &profile->facts)
		if (fact_is_advice(profile, fact))
			json_put_string(json, NULL, profile_string(profile, fact->text));
	json_end_array(json);
	json_begin_object(json, "notes");
	vec_for_each(table, ((const struct overview *)subject)->tables)
		if (table->note)
			json_put_string(json, table->key, table->note);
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
		if (tables->count == 2 && !quality.breaks.cells.count)
			tables->items[0].note = "none.";
	}
	TRY(print_report(style,
			 (struct report_summary){ &(struct overview){ tally, &quality, tables },
						  say_summary, put_summary,
						  profile_measure_words(tally->profile) },
			 tables));
	if (with_quality && !style->as_json)
		summary_print_advice(&style->terminal, tally->profile, &quality);
	return NULL;
}

/* Yields whether the section has any rows. */
static bool add_section(struct result_vec *tables, const struct section *section,
			const struct inquiry *inquiry)
{
	vec_push(tables, section->make ? section->make(inquiry->tally) : section->ask(inquiry));
	bool has_rows = vec_last(tables)->cells.count;

	if (section->ask_more)
		vec_push(tables, section->ask_more(inquiry));
	return has_rows || vec_last(tables)->cells.count;
}

struct error *report_print(const struct profile *profile, uint32_t sections,
			   const struct report_style *style)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(origins_deinit) struct origins origins;
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };
	CLEANUP(string_vec_free) struct string_vec empty = { 0 };
	bool with_quality = false;

	tally_init(&tally, profile);
	origins_init(&origins, &tally);
	if (style->group_key)
		vec_push(&tables, groups_by_cpu(&tally, style->group_key));
	for (size_t i = 0; i < ARRAY_SIZE(all_sections); i++) {
		const struct section *section = &all_sections[i];
		size_t first = tables.count;

		if ((sections || style->group_key) && !(sections & 1U << i))
			continue;
		if (!sections && style->lacks_markers &&
		    report_has_section(1U << i, MARKER_SECTIONS))
			continue;
		if (!section->if_empty)
			with_quality = true;
		else if (add_section(&tables, section, &(struct inquiry){ &tally, style, origins }))
			continue;
		else if (sections)
			tables.items[first].note = section->if_empty;
		else if (section->is_rare)
			result_deinit(&tables.items[--tables.count]);
		else
			vec_push(&empty, xstrdup(section->name));
	}
	TRY(print_tables(&tally, &tables, with_quality, style));
	if (empty.count && !style->as_json) {
		AUTO_FREE char *names = string_vec_join(&empty, ", ");

		fputc('\n', style->terminal.out);
		terminal_say(&style->terminal, "Sections with no data: %s.", names);
	}
	if (!sections && !style->group_key && style->lacks_markers && !style->as_json)
		terminal_say(&style->terminal,
			     "Of so long a range, --show has to ask for these: " MARKER_SECTIONS
			     ".");
	return NULL;
}

struct error *report_print_function(const struct profile *profile, const char *name,
				    enum function_view view, const struct report_style *style)
{
	CLEANUP(tally_deinit) struct tally tally;
	CLEANUP(result_vec_free) struct result_vec tables = { 0 };

	tally_init(&tally, profile);
	AUTO_FREE bool *is_chosen = xcalloc(tally.functions.count, sizeof(bool));
	const struct inquiry inquiry = { &tally, style };

	TRY(choose_functions(&tally, name, is_chosen));
	vec_push(&tables, chosen_functions(&tally, is_chosen));
	if (view == FUNCTION_CODE) {
		vec_push(&tables, annotated_source(&inquiry, is_chosen));
		vec_push(&tables, annotated_instructions(&inquiry, is_chosen));
	} else {
		vec_push(&tables, callers_of(&tally, is_chosen));
		vec_push(&tables, callees_of(&tally, is_chosen));
		vec_push(&tables, hot_lines(&tally, is_chosen));
	}
	return print_tables(&tally, &tables, false, style);
}
