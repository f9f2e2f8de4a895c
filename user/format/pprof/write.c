#include "format/pprof/pprof.h"

#include "format/pprof/fields.h"
#include "profile/measure.h"

/* Pyroscope takes 30, and a scraper adds some. */
enum {
	MAX_SERIES_LABELS = 22
};

struct mapping {
	uint32_t lib;
	bool has_lines;
};

/* An id is a row of the table plus one. */
struct encoder {
	const struct profile *profile;
	struct pprof_style style;
	uint32_t first_series, end_series; /* the range that has sample types */
	struct sink *sink;
	struct string_table strings;
	struct table mappings;
	struct locations locations;
	uint64_t owed_ns;
	size_t label_count;		     /* of the sample under construction */
	bool has_program;		     /* as the first mapping */
	struct byte_vec top, message, inner; /* under construction, by depth */
};

static uint32_t text_index(struct encoder *encoder, const char *text)
{
	return string_table_intern(&encoder->strings, text ?: "");
}

static uint32_t string_index(struct encoder *encoder, string_id id)
{
	return text_index(encoder, profile_string(encoder->profile, id));
}

static void flush(struct encoder *encoder)
{
	sink_write(encoder->sink, encoder->top.items, encoder->top.count);
	encoder->top.count = 0;
}

static void emit(struct encoder *encoder, unsigned int field)
{
	protobuf_nest(&encoder->top, field, &encoder->message);
	flush(encoder);
}

static uint32_t name_index(struct encoder *encoder, const char *name)
{
	AUTO_FREE char *plain = encoder->style.is_for_pyroscope ? plain_name(name) : NULL;

	return text_index(encoder, plain ?: name);
}

static void write_value_type(struct encoder *encoder, unsigned int field, const char *name,
			     const char *unit)
{
	protobuf_number(&encoder->message, VALUE_TYPE_NAME, name_index(encoder, name));
	protobuf_number(&encoder->message, VALUE_TYPE_UNIT, text_index(encoder, unit));
	emit(encoder, field);
}

static const char *type_name(const struct profile *profile, uint32_t series)
{
	return sample_type_of_series(
		profile_string(profile, profile_series(profile, series)->name));
}

static const char *unit_name(const struct profile *profile, uint32_t series)
{
	return profile_string(profile, profile_series(profile, series)->unit);
}

static bool has_time(const struct encoder *encoder)
{
	return series_is_time(encoder->first_series);
}

static bool has_wall_time(const struct encoder *encoder)
{
	return has_time(encoder) && encoder->profile->waits == WAITS_ADDED;
}

/* Pyroscope names a profile's type by its period's too, and knows Go's word for memory. */
static void write_period(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	if (series_is_memory(profile, encoder->first_series))
		write_value_type(encoder, PROFILE_PERIOD_TYPE, "space", "bytes");
	else
		write_value_type(encoder, PROFILE_PERIOD_TYPE,
				 type_name(profile, encoder->first_series),
				 unit_name(profile, encoder->first_series));
	if (has_time(encoder))
		protobuf_number(&encoder->top, PROFILE_PERIOD, encoder->profile->interval_ns);
}

static void write_heading(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	uint32_t shown = encoder->style.has_one_kind ? encoder->first_series : profile->measure;

	if (has_time(encoder))
		write_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	for (uint32_t series = encoder->first_series; series < encoder->end_series; series++)
		if (!series_is_hidden(profile, series))
			write_value_type(encoder, PROFILE_SAMPLE_TYPE, type_name(profile, series),
					 unit_name(profile, series));
	if (has_wall_time(encoder))
		write_value_type(encoder, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
	write_period(encoder);
	protobuf_number(
		&encoder->top, PROFILE_DEFAULT_SAMPLE_TYPE,
		name_index(encoder, has_wall_time(encoder) ? "wall" : type_name(profile, shown)));
	protobuf_number(&encoder->top, PROFILE_TIME_NANOS,
			profile->start_unix_ns + profile->begin_ns + encoder->style.delay_ns);
	protobuf_number(&encoder->top, PROFILE_DURATION_NANOS, profile->end_ns - profile->begin_ns);
	flush(encoder);
}

/* A label with neither a text nor a number is left out. */
static void add_label(struct encoder *encoder, const char *key, string_id text, uint32_t number)
{
	const char *value = profile_string(encoder->profile, text) ?: "";
	uint32_t index = string_table_intern_bytes(&encoder->strings, value,
						   strnlen(value, encoder->style.is_for_pyroscope
									  ? MAX_LABEL_VALUE_BYTES
									  : INT32_MAX));

	if ((!index && !number) ||
	    (encoder->style.is_for_pyroscope && encoder->label_count++ >= MAX_SERIES_LABELS))
		return;
	protobuf_number(&encoder->inner, LABEL_KEY, name_index(encoder, key));
	protobuf_number(&encoder->inner, LABEL_TEXT, index);
	protobuf_number(&encoder->inner, LABEL_NUMBER, number);
	protobuf_nest(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static void add_attributes(struct encoder *encoder, uint32_t set)
{
	attributes_for_each(each, encoder->profile, set)
		add_label(encoder, profile_string(encoder->profile, each->key), each->value, 0);
}

static void add_labels(struct encoder *encoder, const struct profile_thread *thread)
{
	const struct profile_process *process = &encoder->profile->processes.items[thread->process];

	add_label(encoder, "process", process->name, 0);
	add_label(encoder, "pid", NO_INDEX, process->pid.number);
	add_label(encoder, "thread", thread->name, 0);
	add_label(encoder, "tid", NO_INDEX, thread->tid.number);
	add_attributes(encoder, process->attributes);
}

static void write_sample(struct encoder *encoder, const struct sample_sum *sample)
{
	const struct profile *profile = encoder->profile;
	struct sum_key key = sample->key;

	locations_add_stack(&encoder->locations, key.stack, &encoder->inner);
	protobuf_nest(&encoder->message, SAMPLE_LOCATION_IDS, &encoder->inner);
	if (has_time(encoder))
		protobuf_varint(&encoder->inner,
				in_whole_steps(key.series == SERIES_CPU ? sample->value : 0,
					       profile->interval_ns, &encoder->owed_ns));
	for (uint32_t series = encoder->first_series; series < encoder->end_series; series++)
		if (!series_is_hidden(encoder->profile, series))
			protobuf_varint(&encoder->inner, series == key.series ? sample->value : 0);
	if (has_wall_time(encoder))
		protobuf_varint(&encoder->inner, series_is_time(key.series) ? sample->value : 0);
	protobuf_nest(&encoder->message, SAMPLE_VALUES, &encoder->inner);
	encoder->label_count = 0;
	if (key.thread != NO_INDEX)
		add_labels(encoder, &profile->threads.items[key.thread]);
	add_attributes(encoder, key.attributes);
	emit(encoder, PROFILE_SAMPLE);
}

/* `go tool pprof` disassembles only code that lies at the address that it was linked for. */
static uint64_t mapping_start(const struct encoder *encoder, uint32_t row)
{
	const struct mapping *mapping = table_row(&encoder->mappings, row);

	if (row || !encoder->has_program)
		return (row + 2) * MAPPING_BYTES;
	return profile_lib(encoder->profile, mapping->lib)->link_address;
}

static void write_location(struct encoder *encoder, uint32_t id)
{
	const struct profile_frame *frame = location_frame(&encoder->locations, id);

	protobuf_number(&encoder->message, LOCATION_ID, id);
	if (frame->lib != NO_INDEX && frame->relative_address != NO_INDEX) {
		uint32_t row = table_intern(&encoder->mappings, &frame->lib, NULL);

		((struct mapping *)table_row(&encoder->mappings, row))->has_lines |=
			frame->line != 0;
		protobuf_number(&encoder->message, LOCATION_MAPPING_ID, row + 1);
		protobuf_number(&encoder->message, LOCATION_ADDRESS,
				mapping_start(encoder, row) + frame->relative_address);
	}
	location_add_lines(&encoder->locations, id, &encoder->message, LOCATION_LINE);
	emit(encoder, PROFILE_LOCATION);
}

static void write_function(struct encoder *encoder, uint32_t id)
{
	const struct profile *profile = encoder->profile;
	const struct profile_func *func = locations_function(&encoder->locations, id);

	protobuf_number(&encoder->message, FUNCTION_ID, id);
	protobuf_number(&encoder->message, FUNCTION_NAME, string_index(encoder, func->name));
	if (func->source != NO_INDEX)
		protobuf_number(
			&encoder->message, FUNCTION_FILENAME,
			string_index(encoder, profile_source(profile, func->source)->filename));
	protobuf_number(&encoder->message, FUNCTION_START_LINE, func->line);
	emit(encoder, PROFILE_FUNCTION);
}

static void write_mapping(struct encoder *encoder, uint32_t row)
{
	const struct mapping *mapping = table_row(&encoder->mappings, row);
	const struct profile_lib *lib = profile_lib(encoder->profile, mapping->lib);
	struct byte_vec *message = &encoder->message;

	protobuf_number(message, MAPPING_ID, row + 1);
	protobuf_number(message, MAPPING_START, mapping_start(encoder, row));
	protobuf_number(message, MAPPING_LIMIT, mapping_start(encoder, row) + MAPPING_BYTES);
	protobuf_number(message, MAPPING_FILENAME,
			string_index(encoder, lib->path) ?: string_index(encoder, lib->name));
	protobuf_number(message, MAPPING_BUILD_ID, string_index(encoder, lib->code_id));
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(message, MAPPING_HAS_FILENAMES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
	emit(encoder, PROFILE_MAPPING);
}

/* pprof takes the first mapping for the program: here, the one under which the most CPU time is. */
static void choose_first_mapping(struct encoder *encoder, const struct sample_sum *samples,
				 size_t count)
{
	const struct profile *profile = encoder->profile;
	AUTO_FREE double *weights = xcalloc(profile->libs.count, sizeof(double));
	uint32_t program = NO_INDEX;

	for (size_t i = 0; i < count; i++) {
		uint32_t lib = NO_INDEX;

		for (uint32_t stack = samples[i].key.stack; stack != NO_INDEX;
		     stack = profile_stack(profile, stack)->parent) {
			uint32_t each = profile_leaf(profile, stack)->lib;

			if (each != NO_INDEX && each != lib)
				weights[lib = each] +=
					samples[i].key.series == SERIES_CPU ? samples[i].value : 1;
		}
	}
	for (uint32_t lib = 0; lib < profile->libs.count; lib++) {
		const char *name = profile_string(profile, profile_lib(profile, lib)->name);

		if (*name != '[' && !strstr(name, ".so") &&
		    weights[lib] > (program == NO_INDEX ? 0 : weights[program]))
			program = lib;
	}
	encoder->has_program = program != NO_INDEX;
	if (encoder->has_program)
		table_intern(&encoder->mappings, &program, NULL);
}

static void encoder_deinit(struct encoder *encoder)
{
	string_table_deinit(&encoder->strings);
	table_deinit(&encoder->mappings);
	locations_deinit(&encoder->locations);
	vec_free(&encoder->top);
	vec_free(&encoder->message);
	vec_free(&encoder->inner);
}

void pprof_write_sums(const struct profile *profile, const struct sample_sum *sums, size_t count,
		      struct pprof_style style, struct sink *sink)
{
	CLEANUP(encoder_deinit)
	struct encoder encoder = {
		.profile = profile,
		.style = style,
		.end_series = style.has_one_kind ? SERIES_OF_TIME_COUNT : profile->series.count,
		.sink = sink,
		.mappings = TABLE_INIT(uint32_t, struct mapping),
	};

	if (style.has_one_kind && count && !series_is_time(sums->key.series)) {
		encoder.first_series = sums->key.series;
		encoder.end_series = sums->key.series + 1;
	}
	locations_init(&encoder.locations, profile);
	text_index(&encoder, ""); /* has to be the first */
	write_heading(&encoder);
	choose_first_mapping(&encoder, sums, count);
	for (size_t i = 0; i < count; i++)
		write_sample(&encoder, &sums[i]);
	for (uint32_t id = 1; id <= locations_count(&encoder.locations); id++)
		write_location(&encoder, id);
	for (uint32_t id = 1; id <= encoder.locations.functions.count; id++)
		write_function(&encoder, id);
	for (uint32_t row = 0; row < encoder.mappings.count; row++)
		write_mapping(&encoder, row);
	vec_for_each(text, &encoder.strings.strings) {
		protobuf_bytes(&encoder.top, PROFILE_STRING_TABLE, *text, strlen(*text));
		flush(&encoder);
	}
}

struct error *pprof_write(const struct profile *profile, struct sink *sink)
{
	CLEANUP(table_deinit) struct table sums = profile_sums(profile);

	pprof_write_sums(profile, sums.rows, sums.count, (struct pprof_style){ 0 }, sink);
	return NULL;
}
