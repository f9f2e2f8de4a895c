/* Writes `threads` and `counters`. */
#include <math.h>

#include "format/firefox/writer.h"
#include "profile/measure.h"
#include "profile/stalls.h"

static void put_tid(struct json_writer *json, const char *key, struct task_id id)
{
	if (id.reuse)
		put_pid(json, key, id);
	else
		json_put_int(json, key, id.number);
}

/* The format has no null for a start. */
static void put_start(struct firefox_writer *writer, const char *key, int64_t start_ns)
{
	int64_t earliest_ns = writer->profile->begin_ns < 0 ? writer->profile->begin_ns : 0;

	json_put_ms(writer->document.json, key, start_ns == NO_TIME ? earliest_ns : start_ns);
}

/* A column that says only what a reader assumes without it is left out. */
static void write_sample_table(struct firefox_writer *writer, const char *key,
			       const struct sample_vec *samples, enum measure_unit unit,
			       const struct span_vec *stalls)
{
	const struct profile *profile = writer->profile;
	const struct profile_sample *rows = samples->items;
	size_t count = samples->count;
	bool has_weights = false, has_series = false, has_counts = false, has_attributes = false;
	uint64_t owed[SERIES_OF_TIME_COUNT] = { 0 };

	vec_for_each(row, samples) {
		has_weights |= row->value != profile_step(profile, row->series);
		has_series |= row->stack != NO_INDEX &&
			      row->series != writer->unstated_series.items[row->stack];
		has_counts |= row->count != (row->stack != NO_INDEX);
		has_attributes |= row->attributes != NO_ATTRIBUTES;
	}
	document_begin_table(&writer->document, key, count);
	json_put_string(writer->document.json, "weightType",
			unit == UNIT_BYTES ? "bytes" : "samples");
	COLUMN("stack", COLUMN_PLAIN,
	       rows[i].stack == NO_INDEX ? COLUMN_NULL : writer->stack_rows[rows[i].stack]);
	COLUMN("timeDeltas", COLUMN_MS, rows[i].time_ns - (i ? rows[i - 1].time_ns : 0));
	if (has_weights)
		COLUMN("weight", COLUMN_PLAIN,
		       series_is_time(rows[i].series)
			       ? in_whole_steps(rows[i].value, profile->interval_ns,
						&owed[rows[i].series])
			       : rows[i].value);
	else
		json_put_null(writer->document.json, "weight");
	if (unit == UNIT_TIME)
		COLUMN("threadCPUDelta", COLUMN_PLAIN, rows[i].cpu_ns);
	if (stalls->count)
		COLUMN("eventDelay", COLUMN_MS_TEXT, stalled_for_ns(stalls, rows[i].time_ns));
	if (has_series)
		COLUMN("series", COLUMN_PLAIN, rows[i].series);
	if (has_counts)
		COLUMN("count", COLUMN_PLAIN, rows[i].count);
	writer->refers_to_attributes |= has_attributes;
	if (has_attributes)
		COLUMN("attributes", COLUMN_PLAIN, rows[i].attributes);
	document_end_table(&writer->document, count);
}

/*
 * Clients add up all of `samples`, so it holds either the times or the one other measure that was
 * chosen. The rest gets a table that they do not read.
 */
static void write_samples(struct firefox_writer *writer, const struct profile_thread *thread)
{
	const struct sample_vec *samples = &thread->samples;
	CLEANUP(vec_free) struct span_vec stalls = thread_stalls(writer->profile, thread);
	const struct profile *profile = writer->profile;
	const enum measure_unit unit = profile_series_unit(profile, profile->measure);
	CLEANUP(vec_free) struct sample_vec shown = { 0 };
	CLEANUP(vec_free) struct sample_vec others = { 0 };
	bool has_others = profile->series.count > SERIES_OF_TIME_COUNT;

	for (size_t i = 0; has_others && i < samples->count; i++) {
		uint32_t series = samples->items[i].series;
		bool is_shown =
			unit == UNIT_TIME ? series_is_time(series) : series == profile->measure;

		if (is_shown || !writer->is_derived[series])
			vec_push(is_shown ? &shown : &others, samples->items[i]);
	}
	write_sample_table(writer, "samples", has_others ? &shown : samples, unit, &stalls);
	if (others.count)
		write_sample_table(writer, "otherSamples", &others, UNIT_TIME,
				   &(struct span_vec){ 0 });
}

static void write_field(struct firefox_writer *writer, const struct marker_field *field,
			union marker_value value)
{
	struct json_writer *json = writer->document.json;
	const char *key = profile_string(writer->profile, field->key);

	switch (field->kind) {
	case FIELD_NUMBER:
		if (isfinite(value.number))
			json_put_double(json, key, value.number);
		break;
	case FIELD_STRING:
		if (value.string == NO_INDEX)
			break;
		if (firefox_field_is_indexed(profile_string(writer->profile, field->format)))
			json_put_int(json, key, string_row(writer, value.string));
		else
			put_text(writer, key, value.string);
		break;
	case FIELD_PID:
		if (value.task.number)
			put_pid(json, key, value.task);
		break;
	case FIELD_TID:
		if (value.task.number)
			put_tid(json, key, value.task);
		break;
	}
}

static void write_marker_data(struct firefox_writer *writer, const struct profile_marker *marker)
{
	const struct profile *profile = writer->profile;
	struct json_writer *json = writer->document.json;

	if (marker->schema == NO_INDEX && marker->stack == NO_INDEX) {
		json_put_null(json, NULL);
		return;
	}
	json_begin_object(json, NULL);
	if (marker->schema != NO_INDEX) {
		const struct marker_schema *schema = &profile->schemas.items[marker->schema];

		put_text(writer, "type", schema->name);
		for (size_t i = 0; i < schema->fields.count; i++)
			write_field(writer, &schema->fields.items[i],
				    profile->marker_values.items[marker->first_value + i]);
	}
	if (marker->stack != NO_INDEX) {
		json_begin_object(json, "cause");
		json_put_int(json, "stack", writer->stack_rows[marker->stack]);
		json_end_object(json);
	}
	json_end_object(json);
}

static void write_markers(struct firefox_writer *writer, const struct profile_thread *thread)
{
	const struct profile_marker *rows = thread->markers.items;
	size_t count = thread->markers.count;

	document_begin_table(&writer->document, "markers", count);
	COLUMN("name", COLUMN_PLAIN, string_row(writer, rows[i].name));
	COLUMN("category", COLUMN_PLAIN, rows[i].category);
	COLUMN("phase", COLUMN_PLAIN, rows[i].phase);
	COLUMN("startTime", COLUMN_MS_TEXT, rows[i].start_ns);
	COLUMN("endTime", COLUMN_MS_TEXT, rows[i].end_ns);
	json_begin_array(writer->document.json, "data");
	vec_for_each(marker, &thread->markers)
		write_marker_data(writer, marker);
	json_end_array(writer->document.json);
	document_end_table(&writer->document, count);
}

static void write_thread(struct firefox_writer *writer, const struct profile_thread *thread,
			 const struct profile_process *process, struct allocation_vec *allocations)
{
	struct json_writer *json = writer->document.json;

	json_begin_object(json, NULL);
	json_put_string(json, "name", profile_string(writer->profile, thread->name) ?: "");
	json_put_string(json, "processName", profile_string(writer->profile, process->name) ?: "");
	put_pid(json, "pid", process->pid);
	put_tid(json, "tid", thread->tid);
	json_put_bool(json, "isMainThread", thread->is_main);
	put_start(writer, "processStartupTime", process->start_ns);
	put_time_or_null(json, "processShutdownTime", process->end_ns);
	put_start(writer, "registerTime", thread->start_ns);
	put_time_or_null(json, "unregisterTime", thread->end_ns);
	json_put_string(json, "processType", "default");
	json_put_literal(json, "pausedRanges", "[]");
	json_put_bool(json, "showMarkersInTimeline", true);
	write_samples(writer, thread);
	if (allocations)
		firefox_write_allocations(writer, allocations);
	write_markers(writer, thread);
	json_end_object(json);
}

/* Clients cannot load a profile with no thread. This one is not listed under `plumbline`. */
static void write_stand_in_thread(struct firefox_writer *writer)
{
	struct profile_process process = { .name = writer->profile->title, .end_ns = NO_TIME };
	struct profile_thread thread = { .name = process.name, .end_ns = NO_TIME };

	write_thread(writer, &thread, &process, NULL);
}

static void write_threads(struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;

	document_begin_list(&writer->document, "threads", profile->threads.count);
	for (size_t i = 0; i < profile->threads.count; i++)
		write_thread(writer, &profile->threads.items[i],
			     &profile->processes.items[profile->threads.items[i].process],
			     writer->allocations ? &writer->allocations[i] : NULL);
	if (!profile->threads.count)
		write_stand_in_thread(writer);
	document_end_list(&writer->document, profile->threads.count);
}

/*
 * The file holds changes, and clients take the first as 0. For a level to show in full, memory
 * therefore gets a row of 0 in front.
 */
static void write_points(struct firefox_writer *writer, const struct profile_counter *counter)
{
	const struct counter_point *points = counter->points.items;
	size_t lead = counter->kind == COUNTER_MEMORY, count = counter->points.count + lead;

	document_begin_table(&writer->document, "samples", count);
	COLUMN("timeDeltas", COLUMN_MS_TEXT,
	       i > lead ? points[i - lead].time_ns - points[i - lead - 1].time_ns
	       : i	? 0
			: points[0].time_ns);
	COLUMN("count", COLUMN_PLAIN,
	       i > lead	   ? points[i - lead].level - points[i - lead - 1].level
	       : i == lead ? points[0].level
			   : 0);
	document_end_table(&writer->document, count);
}

static void write_counter(struct firefox_writer *writer, const struct profile_counter *counter,
			  uint32_t thread)
{
	static const char *const categories[] = FIREFOX_COUNTER_CATEGORIES;
	static const struct {
		const char *name, *description, *display;
	} looks[] = {
		[COUNTER_MEMORY] = { "Resident memory", "The process's resident set size",
				     "{\"graphType\":\"line-accumulated\",\"unit\":\"bytes\","
				     "\"color\":\"orange\","
				     "\"label\":\"Memory\",\"sortWeight\":20,"
				     "\"markerSchemaLocation\":null,"
				     "\"tooltipRows\":[{\"type\":\"value\",\"source\":"
				     "\"accumulated\","
				     "\"label\":\"Resident\",\"format\":{\"unit\":\"bytes\"}},"
				     "{\"type\":\"value\",\"source\":\"count-range\","
				     "\"label\":\"Range in "
				     "view\",\"format\":{\"unit\":\"bytes\"}}]}" },
		[COUNTER_CPU] = { "CPU use", "The CPU time that the process used, in nanoseconds",
				  "{\"graphType\":\"line-rate\",\"unit\":\"percent\",\"color\":"
				  "\"grey\","
				  "\"label\":\"CPU\",\"sortWeight\":10,\"markerSchemaLocation\":"
				  "null,"
				  "\"tooltipRows\":[{\"type\":\"value\",\"source\":\"cpu-ratio\","
				  "\"label\":\"CPU\",\"format\":{\"unit\":\"percent\"}}]}" },
		[COUNTER_ENERGY] = { "Power", "The energy that a part of the machine used",
				     "{\"graphType\":\"line-rate\",\"unit\":\"pWh\",\"color\":"
				     "\"grey\","
				     "\"label\":\"Power\",\"sortWeight\":30,"
				     "\"markerSchemaLocation\":null,"
				     "\"tooltipRows\":[{\"type\":\"value\",\"source\":\"count\","
				     "\"label\":\"Power\","
				     "\"format\":{\"unit\":\"number\",\"scale\":\"power\"}},"
				     "{\"type\":\"value\",\"source\":\"committed-range-total\","
				     "\"label\":\"Energy in view\","
				     "\"format\":{\"unit\":\"number\",\"scale\":\"energy\"}}]}" },
	};
	struct json_writer *json = writer->document.json;

	json_begin_object(json, NULL);
	json_put_string(json, "name", looks[counter->kind].name);
	json_put_string(json, "category", categories[counter->kind]);
	json_put_string(json, "description", looks[counter->kind].description);
	json_put_literal(json, "display", looks[counter->kind].display);
	put_pid(json, "pid", writer->profile->processes.items[counter->process].pid);
	json_put_int(json, "mainThreadIndex", thread);
	write_points(writer, counter);
	json_end_object(json);
}

/* A counter is drawn under a thread of its process, so one without any cannot be written. */
static void write_counters(struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE uint32_t *threads_plus_one = xcalloc(profile->processes.count, sizeof(uint32_t));

	vec_for_each(thread, &profile->threads)
		if (thread->is_main || !threads_plus_one[thread->process])
			threads_plus_one[thread->process] = thread - profile->threads.items + 1;
	json_begin_array(writer->document.json, "counters");
	vec_for_each(counter, &profile->counters)
		if (counter->points.count && threads_plus_one[counter->process])
			write_counter(writer, counter, threads_plus_one[counter->process] - 1);
	json_end_array(writer->document.json);
}

void firefox_write_tracks(struct firefox_writer *writer)
{
	write_threads(writer);
	write_counters(writer);
}
