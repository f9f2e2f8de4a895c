/* Writes `plumbline`, the key for what the format has no place for. */
#include <inttypes.h>

#include "format/firefox/writer.h"

/* As text, since a JSON number holds only 53 bits. */
static void put_identity(struct json_writer *json, uint64_t identity)
{
	char text[DECIMAL_MAX_BYTES];

	snprintf(text, sizeof(text), "%" PRIx64, identity);
	json_put_string(json, "identity", text);
}

/* Neither table has the rows that every profile starts with. */
static void write_sample_kinds(struct firefox_writer *writer)
{
	const struct profile_series *series = profile_series(writer->profile, SERIES_OF_TIME_COUNT);
	const struct profile_attributes *sets = profile_attributes(writer->profile, 1);
	size_t count = writer->profile->series.count - SERIES_OF_TIME_COUNT;

	if (count) {
		document_begin_table(&writer->document, "series", count);
		COLUMN("name", COLUMN_PLAIN, string_row(writer, series[i].name));
		COLUMN("unit", COLUMN_PLAIN, string_row(writer, series[i].unit));
		document_end_table(&writer->document, count);
	}
	count = writer->profile->attributes.count - 1;
	if (writer->refers_to_attributes) {
		document_begin_table(&writer->document, "attributes", count);
		COLUMN("rest", COLUMN_PLAIN, sets[i].rest);
		COLUMN("key", COLUMN_PLAIN, string_row(writer, sets[i].key));
		COLUMN("value", COLUMN_PLAIN, string_row(writer, sets[i].value));
		document_end_table(&writer->document, count);
	}
}

static void write_gaps(struct firefox_writer *writer)
{
	const struct span *gaps = writer->profile->gaps.items;
	size_t count = writer->profile->gaps.count;

	if (!count)
		return;
	document_begin_table(&writer->document, "gaps", count);
	COLUMN("startTime", COLUMN_MS_TEXT, gaps[i].start_ns);
	COLUMN("endTime", COLUMN_MS_TEXT, gaps[i].end_ns);
	document_end_table(&writer->document, count);
}

static void write_process_attributes(struct firefox_writer *writer, uint32_t set)
{
	bool has_others = false;

	attributes_for_each(each, writer->profile, set) {
		const char *key = profile_string(writer->profile, each->key);

		if (strcmp(key, ATTRIBUTE_CGROUP) == 0 || strcmp(key, ATTRIBUTE_CONTAINER) == 0)
			put_text(writer, key, each->value);
		else
			has_others = writer->refers_to_attributes = true;
	}
	if (has_others)
		json_put_int(writer->document.json, "attributes", set);
}

void firefox_write_own_key(struct firefox_writer *writer)
{
	struct json_writer *json = writer->document.json;

	json_begin_object(json, "plumbline");
	json_put_int(json, "formatVersion", OWN_FORMAT_VERSION);
	write_gaps(writer);
	json_begin_array(json, "processes");
	vec_for_each(process, &writer->profile->processes) {
		json_begin_object(json, NULL);
		put_pid(json, "pid", process->pid);
		put_identity(json, process->identity);
		put_text_if_any(writer, "name", process->name);
		put_text_if_any(writer, "commandLine", process->command_line);
		write_process_attributes(writer, process->attributes);
		json_put_int(json, "parentPid", process->parent_pid);
		put_time_or_null(json, "startTime", process->start_ns);
		put_time_or_null(json, "endTime", process->end_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "threads");
	vec_for_each(thread, &writer->profile->threads) {
		json_begin_object(json, NULL);
		put_identity(json, thread->identity);
		if (thread->start_ns == NO_TIME)
			json_put_bool(json, "startedEarlier", true);
		if (thread->is_cpu_track)
			json_put_bool(json, "isCpuTrack", true);
		json_end_object(json);
	}
	json_end_array(json);
	write_sample_kinds(writer);
	firefox_write_blocks(writer);
	if (!series_is_time(writer->profile->measure))
		json_put_int(json, "measure", writer->profile->measure);
	json_end_object(json);
}
