/* Reads a profile's versions, `meta` and `libs`, and has the rest read. */
#include <ctype.h>

#include "format/firefox/reader.h"
#include "format/firefox/shared_tracks.h"
#include "profile/heap.h"
#include "profile/spans.h"

enum {
	/* Older than any that samply 0.12 writes. */
	OLDEST_FORMAT_VERSION = 44,
	MAX_CATEGORIES = UINT8_MAX + 1,
	MAX_SCHEMA_FIELDS = 64,
	MAX_FACT_SECTIONS = 256,
};

#define MAX_INTERVAL_NS (3600 * NS_PER_SECOND)
/* Early in the year 2116. */
#define MAX_START_UNIX_NS (INT64_C(1) << 62)

static void check_versions(struct file_object meta, struct file_object own)
{
	uint32_t version = member_u32(meta, "preprocessedProfileVersion");
	uint32_t own_version = member_u32(own, "formatVersion");

	if (!version)
		read_fail(meta.reader, "it is not a processed profile of the Firefox Profiler: "
				       "it has no meta.preprocessedProfileVersion");
	if (version > FIREFOX_FORMAT_VERSION || version < OLDEST_FORMAT_VERSION)
		read_fail(meta.reader,
			  "its format version, %u, is %s than this Plumbline reads (%d to %d)",
			  version, version > FIREFOX_FORMAT_VERSION ? "newer" : "older",
			  OLDEST_FORMAT_VERSION, FIREFOX_FORMAT_VERSION);
	if (own_version > OWN_FORMAT_VERSION)
		read_fail(meta.reader,
			  "a newer Plumbline wrote it, in version %u of its format, and this one "
			  "reads version %d; upgrade Plumbline",
			  own_version, OWN_FORMAT_VERSION);
}

static void limit(const struct file_array *array, size_t max_count)
{
	if (array->count > max_count)
		read_fail(array->reader, "%s.%s has more than the limit of %zu entries",
			  array->owner, array->key, max_count);
}

static const char *member_text(struct file_object object, const char *key, enum presence presence)
{
	return profile_string(object.reader->profile, member_string(object, key, presence)) ?: "";
}

static void read_categories(struct file_object meta)
{
	struct firefox_reader *reader = meta.reader;
	struct file_array categories = member_array(meta, "categories", OPTIONAL);

	limit(&categories, MAX_CATEGORIES);
	FOR_ROWS(i, categories.count, reader) {
		struct file_object object = object_at(&categories, i, REQUIRED);
		struct file_array names = member_array(object, "subcategories", OPTIONAL);
		uint8_t category =
			profile_add_category(reader->profile, member_text(object, "name", REQUIRED),
					     member_text(object, "color", REQUIRED));

		vec_push(&reader->categories, category);
		FOR_ROWS(j, names.count, reader) {
			const char *name =
				profile_string(reader->profile, string_at(&names, j, REQUIRED));

			vec_push(&reader->subcategories[category],
				 profile_add_subcategory(reader->profile, category, name ?: ""));
		}
	}
}

static uint32_t read_display(struct file_object schema)
{
	static const char *const places[] = FIREFOX_DISPLAY_NAMES;
	struct file_array names = member_array(schema, "display", OPTIONAL);
	uint32_t display = 0;

	FOR_ROWS(i, names.count, schema.reader) {
		const char *name =
			profile_string(schema.reader->profile, string_at(&names, i, REQUIRED));

		for (size_t bit = 0; name && bit < ARRAY_SIZE(places); bit++)
			display |= (strcmp(name, places[bit]) == 0) << bit;
	}
	return display;
}

static void read_schema(struct file_object object)
{
	struct firefox_reader *reader = object.reader;
	/* Older versions call them `data`. */
	struct file_array fields = member_array(
		object, json_member(object.node, "data") ? "data" : "fields", OPTIONAL);
	struct marker_schema schema = {
		.name = member_string(object, "name", REQUIRED),
		.description = member_string(object, "description", OPTIONAL),
		.label = member_string(object, "tableLabel", OPTIONAL),
		.display = read_display(object),
	};
	bool is_new;

	table_intern(&reader->schema_names, &schema.name, &is_new);
	if (!is_new)
		return;
	limit(&fields, MAX_SCHEMA_FIELDS);
	FOR_ROWS(i, fields.count, reader) {
		struct file_object field = object_at(&fields, i, REQUIRED);
		const struct json_node *format = json_member(field.node, "format");
		string_id key = member_string(field, "key", OPTIONAL);

		/* Constants, lists and tables have no place in our markers. */
		if (key != NO_INDEX && format && format->kind == JSON_STRING &&
		    strcmp(format->text, "list") != 0)
			vec_push(&schema.fields,
				 (struct marker_field){
					 key, member_string(field, "label", OPTIONAL),
					 format->string, marker_field_kind(format->text) });
	}
	vec_push(&reader->profile->schemas, schema);
}

static void read_facts(struct file_object meta)
{
	struct file_array sections = member_array(meta, "extra", OPTIONAL);

	limit(&sections, MAX_FACT_SECTIONS);
	FOR_ROWS(i, sections.count, meta.reader) {
		struct file_object section = object_at(&sections, i, REQUIRED);
		struct file_array entries = member_array(section, "entries", REQUIRED);
		string_id section_label = member_string(section, "label", REQUIRED);

		FOR_ROWS(j, entries.count, meta.reader) {
			struct file_object entry = object_at(&entries, j, REQUIRED);
			const struct json_node *value = json_member(entry.node, "value");
			bool is_text = value && value->kind == JSON_STRING;

			vec_push(&meta.reader->profile->facts,
				 (struct profile_fact){
					 .section = section_label,
					 .label = member_string(entry, "label", REQUIRED),
					 .format = member_string(entry, "format", REQUIRED),
					 .text = is_text ? value->string : NO_INDEX,
					 .number = is_text ? 0 : json_number(value),
				 });
		}
	}
}

static void read_clocks(struct file_object meta)
{
	struct profile *profile = meta.reader->profile;
	const char *cpu_unit = member_text(member_object(meta, "sampleUnits", OPTIONAL),
					   "threadCPUDelta", OPTIONAL);
	double start_unix_ms = json_number(json_member(meta.node, "startTime"));

	if (start_unix_ms >= 0 && start_unix_ms * NS_PER_MS <= (double)MAX_START_UNIX_NS)
		profile->start_unix_ns = (int64_t)start_unix_ms * NS_PER_MS;
	else
		read_fail(meta.reader, "it is corrupt: meta.startTime is missing or out of range");
	profile->interval_ns = member_time(meta, "interval");
	if (profile->interval_ns <= 0 || profile->interval_ns > MAX_INTERVAL_NS)
		read_fail(meta.reader, "it is corrupt: meta.interval is missing or out of range");
	profile->begin_ns = member_time(meta, "profilingStartTime");
	profile->end_ns = member_time(meta, "profilingEndTime");
	if (profile->end_ns != NO_TIME && profile->end_ns < profile->begin_ns)
		read_fail(meta.reader, "it is corrupt: it ends before it starts");
	/* Any other unit counts cycles, which say nothing about time. */
	meta.reader->cpu_unit_ns = strcmp(cpu_unit, "ns") == 0	      ? 1
				   : strcmp(cpu_unit, "\u00b5s") == 0 ? NS_PER_US
								      : 0;
}

static void read_meta(struct file_object meta)
{
	struct profile *profile = meta.reader->profile;
	struct file_array schemas = member_array(meta, "markerSchema", OPTIONAL);

	profile->title = profile_intern(profile, member_text(meta, "product", OPTIONAL));
	profile->arguments = member_string(meta, "arguments", OPTIONAL);
	profile->system = member_string(meta, "oscpu", OPTIONAL);
	profile->cpu_name = member_string(meta, "CPUName", OPTIONAL);
	profile->cpu_count = member_u32(meta, "logicalCPUs");
	read_clocks(meta);
	read_categories(meta);
	FOR_ROWS(i, schemas.count, meta.reader)
		read_schema(object_at(&schemas, i, REQUIRED));
	read_facts(meta);
}

static void read_libs(struct file_object root)
{
	struct firefox_reader *reader = root.reader;
	struct file_array libs = member_array(root, "libs", REQUIRED);

	FOR_ROWS(i, libs.count, reader) {
		struct file_object object = object_at(&libs, i, REQUIRED);
		struct profile_lib lib = {
			.name = member_string(object, "name", REQUIRED),
			.path = member_string(object, "path", OPTIONAL),
			.debug_path = member_string(object, "debugPath", OPTIONAL),
			.arch = member_string(object, "arch", OPTIONAL),
			.code_id = member_string(object, "codeId", OPTIONAL),
			.breakpad_id = member_string(object, "breakpadId", OPTIONAL),
			.link_address = member_u32(object, "linkAddress"),
		};
		struct named_lib *named = table_add(&reader->lib_names, &lib.name, NULL);

		named->lib = profile_add_lib(reader->profile, lib);
		vec_push(&reader->libs, named->lib);
	}
}

/* samply states no range; as in the clients, it is then that of the samples. */
static void derive_range(struct profile *profile)
{
	int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;

	vec_for_each(thread, &profile->threads) {
		if (!thread->samples.count)
			continue;
		first_ns = MIN(first_ns, thread->samples.items[0].time_ns);
		last_ns = MAX(last_ns, vec_last(&thread->samples)->time_ns);
	}
	profile->begin_ns = first_ns <= last_ns ? first_ns : 0;
	profile->end_ns = (first_ns <= last_ns ? last_ns : 0) + profile->interval_ns;
}

static void read_gaps(struct file_object own)
{
	struct profile *profile = own.reader->profile;
	struct file_object gaps = member_table(own, "gaps", OPTIONAL);
	struct file_array starts = member_column(gaps, "startTime", REQUIRED);
	struct file_array ends = member_column(gaps, "endTime", REQUIRED);

	/* Version 0.1.0 wrote only the markers. */
	if (own.node && !gaps.node && !own.reader->error)
		profile->gaps = profile_marked_spans(profile, GAP_MARKER);
	FOR_ROWS(i, gaps.length, own.reader)
		vec_push(&profile->gaps, (struct span){ time_at(&starts, i), time_at(&ends, i) });
	profile_clip_gaps(profile);
}

static void firefox_reader_deinit(struct firefox_reader *reader)
{
	struct u32_vec *maps[] = { &reader->categories, &reader->libs,	    &reader->strings,
				   &reader->sources,	&reader->resources, &reader->symbols,
				   &reader->funcs,	&reader->frames,    &reader->stacks,
				   &reader->series,	&reader->attributes };

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		vec_free(maps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(reader->subcategories); i++)
		vec_free(&reader->subcategories[i]);
	vec_free(&reader->unstated_series);
	vec_free(&reader->frame_inherits_category);
	table_deinit(&reader->schema_names);
	table_deinit(&reader->lib_names);
}

/* The tree uses the profile's strings. Parts of it are freed on the way. */
static struct error *read_tree(struct json_node *tree, struct profile *profile)
{
	CLEANUP(firefox_reader_deinit)
	struct firefox_reader reader = {
		.profile = profile,
		.schema_names = TABLE_INIT(string_id, string_id),
		.lib_names = TABLE_INIT(string_id, struct named_lib),
	};
	struct file_object root = { &reader, tree, "profile" };
	struct file_object meta = member_object(root, "meta", OPTIONAL);
	struct file_object own = member_object(root, "plumbline", OPTIONAL);

	reader.is_foreign = !own.node;
	check_versions(meta, own);
	read_meta(meta);
	read_libs(root);
	firefox_read_tables(member_object(root, "shared", OPTIONAL));
	reader.is_in_thread = true;
	firefox_read_tracks(root, own);
	if (!reader.error && (profile->begin_ns == NO_TIME || profile->end_ns == NO_TIME))
		derive_range(profile);
	read_gaps(own);
	firefox_read_blocks(own);
	TRY(reader.error ?: shared_tracks_unpack(profile));
	profile_settle_heap(profile);
	return NULL;
}

bool firefox_sniff_json(struct bytes start)
{
	size_t at = 0;

	while (at < start.size && isspace(start.data[at]))
		at++;
	/* A folded stack may start with a name such as {main}. */
	return at == start.size ||
	       (start.data[at] == '{' && (at + 1 == start.size || !isalpha(start.data[at + 1])));
}

struct error *firefox_read_json(struct source *source, struct profile *empty)
{
	CLEANUP(json_node_clear) struct json_node root = { 0 };

	return json_tree_from_text(source_next, source, &empty->strings, &root)
		       ?: read_tree(&root, empty);
}

/* Slabs may lie in any order, so they cannot be streamed. */
struct error *firefox_read_slabs(struct source *source, struct profile *empty)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	CLEANUP(json_node_clear) struct json_node root = { 0 };

	TRY(source_read_all(source, &file));
	TRY(json_tree_from_slabs((struct bytes){ file.items, file.count }, &empty->strings, &root));
	return read_tree(&root, empty);
}
