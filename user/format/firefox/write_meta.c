/* Writes `meta`: what the profile is of, its categories, marker schemas and facts. */
#include "format/firefox/writer.h"

enum {
	GECKO_FORMAT_VERSION = 36
};

static void write_categories(struct firefox_writer *writer)
{
	struct json_writer *json = writer->document.json;

	json_begin_array(json, "categories");
	vec_for_each(category, &writer->profile->categories) {
		json_begin_object(json, NULL);
		put_text(writer, "name", category->name);
		put_text(writer, "color", category->color);
		json_begin_array(json, "subcategories");
		vec_for_each(name, &category->subcategories)
			put_text(writer, NULL, *name);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_schema(struct firefox_writer *writer, const struct marker_schema *schema)
{
	static const char *const places[] = FIREFOX_DISPLAY_NAMES;
	struct json_writer *json = writer->document.json;

	json_begin_object(json, NULL);
	put_text(writer, "name", schema->name);
	put_text_if_any(writer, "description", schema->description);
	put_text_if_any(writer, "chartLabel", schema->label);
	put_text_if_any(writer, "tableLabel", schema->label);
	json_begin_array(json, "display");
	for (size_t bit = 0; bit < ARRAY_SIZE(places); bit++)
		if (schema->display & 1U << bit)
			json_put_string(json, NULL, places[bit]);
	json_end_array(json);
	json_begin_array(json, "fields");
	vec_for_each(field, &schema->fields) {
		json_begin_object(json, NULL);
		put_text(writer, "key", field->key);
		put_text_if_any(writer, "label", field->label);
		put_text(writer, "format", field->format);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_section(struct firefox_writer *writer, string_id section)
{
	struct json_writer *json = writer->document.json;

	json_begin_object(json, NULL);
	put_text(writer, "label", section);
	json_begin_array(json, "entries");
	vec_for_each(fact, &writer->profile->facts) {
		if (fact->section != section)
			continue;
		json_begin_object(json, NULL);
		put_text(writer, "label", fact->label);
		put_text(writer, "format", fact->format);
		if (fact->text != NO_INDEX)
			put_text(writer, "value", fact->text);
		else
			json_put_double(json, "value", fact->number);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_facts(struct firefox_writer *writer)
{
	CLEANUP(table_deinit) struct table sections = TABLE_INIT(string_id, string_id);

	vec_for_each(fact, &writer->profile->facts)
		table_intern(&sections, &fact->section, NULL);
	json_begin_array(writer->document.json, "extra");
	table_for_each(string_id, section, &sections)
		write_section(writer, *section);
	json_end_array(writer->document.json);
}

static bool has_scripts(const struct profile *profile)
{
	table_for_each(struct profile_func, func, &profile->funcs)
		if (func->flags & FUNC_IS_SCRIPT)
			return true;
	return false;
}

void firefox_write_meta(struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json_writer *json = writer->document.json;

	json_begin_object(json, "meta");
	json_put_int(json, "preprocessedProfileVersion", FIREFOX_FORMAT_VERSION);
	json_put_int(json, "version", GECKO_FORMAT_VERSION);
	put_text(writer, "product", profile->title);
	put_text_if_any(writer, "arguments", profile->arguments);
	put_text_if_any(writer, "oscpu", profile->system);
	put_text_if_any(writer, "CPUName", profile->cpu_name);
	if (profile->cpu_count)
		json_put_int(json, "logicalCPUs", profile->cpu_count);
	json_put_ms(json, "interval", profile->interval_ns);
	json_put_ms(json, "startTime", profile->start_unix_ns);
	json_put_ms(json, "profilingStartTime", profile->begin_ns);
	json_put_ms(json, "profilingEndTime", profile->end_ns);
	json_put_int(json, "processType", 0);
	json_put_int(json, "stackwalk", 1);
	/* Were it false, clients would send library ids and addresses to a symbol server. */
	json_put_bool(json, "symbolicated", true);
	json_put_bool(json, "symbolicationNotSupported", true);
	json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_put_bool(json, "usesOnlyOneStackType", !has_scripts(profile));
	json_put_literal(json, "sampleUnits",
			 "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
	write_categories(writer);
	json_begin_array(json, "markerSchema");
	vec_for_each(schema, &profile->schemas)
		write_schema(writer, schema);
	json_end_array(json);
	write_facts(writer);
	json_end_object(json);
}
