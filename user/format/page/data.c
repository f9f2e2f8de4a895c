/* The page's data as a whole: what the profiles are, and what they measure. */
#include "format/page/writer.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/part.h"
#include "profile/totals.h"

static void put_side(struct json_writer *json, const struct page_side *side)
{
	const struct profile *profile = side->profile;
	const char *given = side->title ?: profile_string(profile, profile->title) ?: "";
	AUTO_FREE char *title = text_repaired(given, strlen(given));

	json_begin_object(json, NULL);
	json_put_string(json, "title", title);
	json_put_string(json, "host", profile_fact_text(profile, "Recording", "Host"));
	json_put_string(json, "part", profile_fact_text(profile, "Recording", FACT_PART));
	json_put_string(json, "trigger", profile_fact_text(profile, "Recording", "Trigger"));
	json_put_int(json, "beginUnixMs",
		     profile->start_unix_ns > 0
			     ? profile->start_unix_ns / NS_PER_MS + profile->begin_ns / NS_PER_MS
			     : 0);
	json_put_int(json, "lengthNs", profile->end_ns - profile->begin_ns);
	json_put_int(json, "intervalNs", profile->interval_ns);
	json_put_bool(json, "hasTimes", !profile_is_untimed(profile));
	vec_for_each(fact, &profile->facts)
		if (profile_string_is(profile, fact->label, QUALITY_LOST_SAMPLES))
			json_put_double(json, "lostSamples", fact->number);
	json_begin_array(json, "gaps");
	vec_for_each(gap, &profile->gaps) {
		json_begin_object(json, NULL);
		json_put_ms(json, "from", gap->start_ns - profile->begin_ns);
		json_put_ms(json, "to", gap->end_ns - profile->begin_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_measure(struct json_writer *json, const struct profile *profile)
{
	struct measure_words words = profile_measure_words(profile);

	json_begin_object(json, NULL);
	json_put_string(json, "name", words.name);
	json_put_string(json, "title", words.title);
	json_put_string(json, "unit", unit_key(words.unit));
	json_begin_array(json, "series");
	for (uint32_t i = 0; i < profile->series.count; i++)
		if (profile_measures(profile, i))
			json_put_string(json, NULL,
					profile_string(profile, profile_series(profile, i)->name));
	json_end_array(json);
	json_end_object(json);
}

/* Those that every side has. Choosing one changes no table, so a shallow copy will do. */
static void put_measures(const struct page_writer *writer)
{
	struct profile first = *writer->data->sides[0].profile;
	struct profile last = *writer->data->sides[writer->side_count - 1].profile;
	CLEANUP(string_vec_free) struct string_vec names = profile_list_measures(&last);
	const char *own = profile_measure_words(&last).name;

	if (!string_vec_contains(&names, own))
		vec_push(&names, xstrdup(own));
	json_begin_array(writer->json, "measures");
	vec_for_each(name, &names) {
		CLEANUP(error_destroyp)
		struct error *error = profile_choose_measure(&first, *name)
					      ?: profile_choose_measure(&last, *name);

		if (!error)
			put_measure(writer->json, &last);
	}
	json_end_array(writer->json);
}

/* A page that would open on nothing opens on the waits, unless a measure was asked for. */
static const char *first_measure(const struct page_writer *writer)
{
	const struct profile *profile = writer->data->sides[0].profile;
	bool has_waits = false;

	if (profile->waits != WAITS_BESIDE || writer->side_count > 1)
		return profile_measure_words(profile).name;
	vec_for_each(thread, &profile->threads) {
		vec_for_each(sample, &thread->samples) {
			if (!page_holds(writer, profile, thread, sample))
				continue;
			if (profile_measures(profile, sample->series))
				return profile_measure_words(profile).name;
			has_waits |= sample->series == SERIES_WAIT;
		}
	}
	return has_waits ? "waiting" : profile_measure_words(profile).name;
}

void page_put_data(struct json_writer *json, const void *page_data)
{
	const struct page_data *data = page_data;
	struct page_writer writer = { data, json, data->comparison ? 2 : 1 };
	uint32_t *nodes[2] = { 0 };

	json_begin_object(json, "data");
	json_begin_array(json, "sides");
	for (int side = 0; side < writer.side_count; side++)
		put_side(json, &data->sides[side]);
	json_end_array(json);
	put_measures(&writer);
	json_put_string(json, "measure", first_measure(&writer));
	page_put_stacks(&writer, nodes);
	page_put_samples(&writer, nodes);
	json_begin_array(json, "texts");
	vec_for_each(text, &writer.texts.strings)
		json_put_string(json, NULL, *text);
	json_end_array(json);
	json_end_object(json);
	string_table_deinit(&writer.texts);
	free(nodes[0]);
	free(nodes[1]);
}
