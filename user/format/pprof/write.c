#include "format/pprof/pprof.h"

#include "format/pprof/fields.h"

/* A profile has no runtime addresses, so each mapping gets this much room; see mapping_start(). */
#define MAPPING_BYTES (UINT64_C(1) << 32)

/* A location is the frames of one address: the outermost, and the calls inlined into it. */
struct inline_chain {
	uint32_t inner; /* the chain so far, or none */
	uint32_t frame; /* the one that it was inlined into */
};

struct chain_row {
	struct inline_chain key;
	uint32_t location_id; /* 0 until it is a whole location */
};

/* The location that a stack ends in, and the stack that leads there. */
struct stack_end {
	uint32_t location_id;
	uint32_t caller;
};

struct mapping {
	uint32_t lib;
	bool has_lines;
};

/* An id is a row of the table plus one. */
struct encoder {
	const struct profile *profile;
	struct sink *sink;
	struct string_table strings;
	struct table mappings, functions, chains;
	struct u32_vec locations; /* their chains */
	struct stack_end *stack_ends;
	uint64_t owed_ns;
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

static void write_value_type(struct encoder *encoder, unsigned int field, const char *name,
			     const char *unit)
{
	protobuf_number(&encoder->message, VALUE_TYPE_NAME, text_index(encoder, name));
	protobuf_number(&encoder->message, VALUE_TYPE_UNIT, text_index(encoder, unit));
	emit(encoder, field);
}

static void write_heading(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const bool is_wall = profile->waits == WAITS_ADDED;
	const char *measure =
		profile_string(profile, profile_series(profile, profile->measure)->name);

	write_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	table_for_each(struct profile_series, series, &profile->series)
		write_value_type(encoder, PROFILE_SAMPLE_TYPE,
				 pprof_type_name(profile_string(profile, series->name)),
				 profile_string(profile, series->unit));
	if (is_wall)
		write_value_type(encoder, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
	write_value_type(encoder, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	protobuf_number(&encoder->top, PROFILE_PERIOD, profile->interval_ns);
	protobuf_number(&encoder->top, PROFILE_DEFAULT_SAMPLE_TYPE,
			text_index(encoder, is_wall ? "wall" : pprof_type_name(measure)));
	protobuf_number(&encoder->top, PROFILE_TIME_NANOS,
			profile->start_unix_ns + profile->begin_ns);
	protobuf_number(&encoder->top, PROFILE_DURATION_NANOS, profile->end_ns - profile->begin_ns);
	flush(encoder);
}

static bool is_inlined_into(const struct profile_frame *frame, const struct profile_frame *caller)
{
	return frame->inline_depth > caller->inline_depth && frame->lib == caller->lib &&
	       frame->relative_address == caller->relative_address;
}

static struct stack_end find_stack_end(struct encoder *encoder, uint32_t stack)
{
	const struct profile *profile = encoder->profile;
	struct inline_chain key = { .inner = NO_INDEX };

	do {
		key.frame = profile_stack(profile, stack)->frame;
		key.inner = table_intern(&encoder->chains, &key, NULL);
		stack = profile_stack(profile, stack)->parent;
	} while (stack != NO_INDEX &&
		 is_inlined_into(profile_frame(profile, key.frame), profile_leaf(profile, stack)));
	struct chain_row *chain = table_row(&encoder->chains, key.inner);

	if (!chain->location_id) {
		vec_push(&encoder->locations, key.inner);
		chain->location_id = encoder->locations.count;
	}
	return (struct stack_end){ chain->location_id, stack };
}

/* A label with neither a text nor a number is left out. */
static void add_label(struct encoder *encoder, const char *key, string_id text, uint32_t number)
{
	uint32_t index = string_index(encoder, text);

	if (!index && !number)
		return;
	protobuf_number(&encoder->inner, LABEL_KEY, text_index(encoder, key));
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

static void write_sample(struct encoder *encoder, const struct pprof_sample *sample)
{
	const struct profile *profile = encoder->profile;
	struct pprof_key key = sample->key;

	for (uint32_t stack = key.stack; stack != NO_INDEX;) {
		struct stack_end *end = &encoder->stack_ends[stack];

		if (!end->location_id)
			*end = find_stack_end(encoder, stack);
		protobuf_varint(&encoder->inner, end->location_id);
		stack = end->caller;
	}
	protobuf_nest(&encoder->message, SAMPLE_LOCATION_IDS, &encoder->inner);
	protobuf_varint(&encoder->inner,
			in_whole_steps(key.series == SERIES_CPU ? sample->value : 0,
				       profile->interval_ns, &encoder->owed_ns));
	for (uint32_t series = 0; series < profile->series.count; series++)
		protobuf_varint(&encoder->inner, series == key.series ? sample->value : 0);
	if (profile->waits == WAITS_ADDED)
		protobuf_varint(&encoder->inner, series_is_time(key.series) ? sample->value : 0);
	protobuf_nest(&encoder->message, SAMPLE_VALUES, &encoder->inner);
	if (key.thread != NO_INDEX)
		add_labels(encoder, &profile->threads.items[key.thread]);
	add_attributes(encoder, key.attributes);
	emit(encoder, PROFILE_SAMPLE);
}

/* Innermost first. A chain is no longer than a frame's inline depth can count. */
static void add_lines(struct encoder *encoder, const struct chain_row *chain)
{
	const struct profile_frame *frame = profile_frame(encoder->profile, chain->key.frame);

	if (chain->key.inner != NO_INDEX)
		add_lines(encoder, table_row(&encoder->chains, chain->key.inner));
	protobuf_number(&encoder->inner, LINE_FUNCTION_ID,
			table_intern(&encoder->functions, &frame->func, NULL) + 1);
	protobuf_number(&encoder->inner, LINE_NUMBER, frame->line);
	protobuf_number(&encoder->inner, LINE_COLUMN, frame->column);
	protobuf_nest(&encoder->message, LOCATION_LINE, &encoder->inner);
}

/* `go tool pprof` disassembles only code that lies at the address that it was linked for. */
static uint64_t mapping_start(const struct encoder *encoder, uint32_t row)
{
	const struct mapping *mapping = table_row(&encoder->mappings, row);

	if (row || !encoder->has_program)
		return (row + 2) * MAPPING_BYTES;
	return profile_lib(encoder->profile, mapping->lib)->link_address;
}

static void write_location(struct encoder *encoder, const struct chain_row *chain)
{
	const struct profile_frame *frame = profile_frame(encoder->profile, chain->key.frame);

	protobuf_number(&encoder->message, LOCATION_ID, chain->location_id);
	if (frame->lib != NO_INDEX && frame->relative_address != NO_INDEX) {
		uint32_t row = table_intern(&encoder->mappings, &frame->lib, NULL);

		((struct mapping *)table_row(&encoder->mappings, row))->has_lines |=
			frame->line != 0;
		protobuf_number(&encoder->message, LOCATION_MAPPING_ID, row + 1);
		protobuf_number(&encoder->message, LOCATION_ADDRESS,
				mapping_start(encoder, row) + frame->relative_address);
	}
	add_lines(encoder, chain);
	emit(encoder, PROFILE_LOCATION);
}

static void write_function(struct encoder *encoder, uint32_t row)
{
	const struct profile *profile = encoder->profile;
	const struct profile_func *func =
		profile_func(profile, *(uint32_t *)table_row(&encoder->functions, row));

	protobuf_number(&encoder->message, FUNCTION_ID, row + 1);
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
static void choose_first_mapping(struct encoder *encoder, const struct pprof_sample *samples,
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
	table_deinit(&encoder->functions);
	table_deinit(&encoder->chains);
	vec_free(&encoder->locations);
	free(encoder->stack_ends);
	vec_free(&encoder->top);
	vec_free(&encoder->message);
	vec_free(&encoder->inner);
}

void pprof_write_samples(const struct profile *profile, const struct pprof_sample *samples,
			 size_t count, struct sink *sink)
{
	CLEANUP(encoder_deinit)
	struct encoder encoder = {
		.profile = profile,
		.sink = sink,
		.mappings = TABLE_INIT(uint32_t, struct mapping),
		.functions = TABLE_INIT(uint32_t, uint32_t),
		.chains = TABLE_INIT(struct inline_chain, struct chain_row),
		.stack_ends = xcalloc(profile->stacks.count, sizeof(struct stack_end)),
	};

	text_index(&encoder, ""); /* has to be the first */
	write_heading(&encoder);
	choose_first_mapping(&encoder, samples, count);
	for (size_t i = 0; i < count; i++)
		write_sample(&encoder, &samples[i]);
	vec_for_each(chain, &encoder.locations)
		write_location(&encoder, table_row(&encoder.chains, *chain));
	for (uint32_t row = 0; row < encoder.functions.count; row++)
		write_function(&encoder, row);
	for (uint32_t row = 0; row < encoder.mappings.count; row++)
		write_mapping(&encoder, row);
	vec_for_each(text, &encoder.strings.strings) {
		protobuf_bytes(&encoder.top, PROFILE_STRING_TABLE, *text, strlen(*text));
		flush(&encoder);
	}
}

void pprof_collect(const struct profile *profile, uint32_t thread, bool with_labels,
		   struct table *samples)
{
	if (profile->threads.items[thread].is_cpu_track)
		return;
	vec_for_each(sample, &profile->threads.items[thread].samples) {
		struct pprof_key key = { sample->stack, sample->series,
					 with_labels ? thread : NO_INDEX,
					 with_labels ? sample->attributes : NO_ATTRIBUTES };

		if (sample->stack != NO_INDEX && sample->value)
			((struct pprof_sample *)table_add(samples, &key, NULL))->value +=
				sample->value;
	}
}

struct error *pprof_write(const struct profile *profile, struct sink *sink)
{
	CLEANUP(table_deinit)
	struct table samples = TABLE_INIT(struct pprof_key, struct pprof_sample);

	for (uint32_t thread = 0; thread < profile->threads.count; thread++)
		pprof_collect(profile, thread, true, &samples);
	pprof_write_samples(profile, samples.rows, samples.count, sink);
	return NULL;
}
