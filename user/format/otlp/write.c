#include "format/otlp/otlp.h"

#include "format/otlp/dictionary.h"
#include "format/otlp/fields.h"
#include "profile/attributes.h"

struct resource {
	struct resource_key {
		uint32_t process; /* or none, where ids are left out */
		uint32_t attributes;
	} key;
	uint32_t thread; /* any of its own */
};

struct row {
	struct row_key {
		uint32_t resource;
		uint32_t rank; /* 0 for the profile's measure, as viewers show the first */
		uint32_t series, stack, attributes;
		string_id thread_name;
		uint32_t tid; /* or 0 */
	} key;
	uint64_t value;
};

struct encoder {
	const struct profile *profile;
	struct otlp_style style;
	struct dictionary dictionary;
	struct table resources, rows;
	struct string_table keys; /* of the list of attributes under construction */
	struct byte_vec top, resource, scope, series, message, inner; /* likewise, by depth */
};

static void encoder_deinit(struct encoder *encoder)
{
	dictionary_deinit(&encoder->dictionary);
	table_deinit(&encoder->resources);
	table_deinit(&encoder->rows);
	string_table_deinit(&encoder->keys);
	vec_free(&encoder->top);
	vec_free(&encoder->resource);
	vec_free(&encoder->scope);
	vec_free(&encoder->series);
	vec_free(&encoder->message);
	vec_free(&encoder->inner);
}

static void add_row(struct encoder *encoder, const struct sample_sum *sum)
{
	const struct profile *profile = encoder->profile;
	const struct profile_thread *thread = &profile->threads.items[sum->key.thread];
	const struct profile_process *process = &profile->processes.items[thread->process];
	bool has_ids = !encoder->style.leaves_out_ids;
	struct resource_key owner = { has_ids ? thread->process : NO_INDEX, process->attributes };
	struct row_key key = {
		.resource = table_intern(&encoder->resources, &owner, NULL),
		.rank = sum->key.series == profile->measure ? 0 : sum->key.series + 1,
		.series = sum->key.series,
		.stack = sum->key.stack,
		.attributes = sum->key.attributes,
		.thread_name = thread->name,
		.tid = has_ids ? thread->tid.number : 0,
	};

	((struct resource *)table_row(&encoder->resources, key.resource))->thread = sum->key.thread;
	((struct row *)table_add(&encoder->rows, &key, NULL))->value += sum->value;
}

static int compare_rows(const void *a, const void *b)
{
	const struct row_key *first = a, *second = b;

	return COMPARE(first->resource, second->resource)
		       ?: COMPARE(first->rank, second->rank) ?: COMPARE(first->stack, second->stack);
}

/* A list may have each key once, and a program may have set any key. */
static bool is_wanted(struct encoder *encoder, const char *key, const char *text, uint32_t number)
{
	size_t earlier_count = encoder->keys.strings.count;

	return (text ? *text != 0 : number != 0) &&
	       string_table_intern(&encoder->keys, key) == earlier_count;
}

static void add_to_resource(struct encoder *encoder, const char *key, const char *text,
			    uint32_t number)
{
	if (!is_wanted(encoder, key, text, number))
		return;
	protobuf_text(&encoder->inner, PAIR_KEY, key);
	pair_add_value(&encoder->inner, text, number);
	protobuf_nest(&encoder->message, RESOURCE_ATTRIBUTE, &encoder->inner);
}

static void add_resource(struct encoder *encoder, const struct resource *resource)
{
	static const char *const implied[] = { ATTRIBUTE_SERVICE, ATTRIBUTE_PROCESS,
					       ATTRIBUTE_HOST };
	const struct profile *profile = encoder->profile;

	string_table_deinit(&encoder->keys);
	if (resource->key.process != NO_INDEX)
		add_to_resource(encoder, KEY_PID, NULL,
				profile->processes.items[resource->key.process].pid.number);
	/* A key in the conventions' own spelling was chosen by the user, so it comes first. */
	for (int is_renamed = 0; is_renamed < 2; is_renamed++)
		attributes_for_each(each, profile, resource->key.attributes) {
			const char *key = profile_string(profile, each->key);

			if ((otlp_key(key) != key) == is_renamed)
				add_to_resource(encoder, otlp_key(key),
						profile_string(profile, each->value), 0);
		}
	for (size_t i = 0; i < ARRAY_SIZE(implied); i++) {
		AUTO_FREE char *value =
			sample_attribute(profile, &profile->threads.items[resource->thread],
					 NO_ATTRIBUTES, implied[i]);

		add_to_resource(encoder, otlp_key(implied[i]), value, 0);
	}
	protobuf_nest(&encoder->resource, RESOURCE_PROFILES_RESOURCE, &encoder->message);
}

static void add_to_sample(struct encoder *encoder, const char *key, const char *text,
			  uint32_t number)
{
	if (is_wanted(encoder, key, text, number))
		protobuf_varint(&encoder->inner,
				dictionary_attribute(&encoder->dictionary, key, text, number));
}

static void add_sample(struct encoder *encoder, const struct row *row)
{
	const struct profile *profile = encoder->profile;
	uint32_t link = dictionary_link(&encoder->dictionary, row->key.attributes);

	protobuf_number(&encoder->message, SAMPLE_STACK,
			dictionary_stack(&encoder->dictionary, row->key.stack));
	string_table_deinit(&encoder->keys);
	add_to_sample(encoder, otlp_key(ATTRIBUTE_THREAD),
		      profile_string(profile, row->key.thread_name), 0);
	add_to_sample(encoder, KEY_TID, NULL, row->key.tid);
	attributes_for_each(each, profile, row->key.attributes) {
		const char *key = profile_string(profile, each->key);

		if (!link ||
		    (strcmp(key, ATTRIBUTE_TRACE_ID) != 0 && strcmp(key, ATTRIBUTE_SPAN_ID) != 0))
			add_to_sample(encoder, key, profile_string(profile, each->value), 0);
	}
	protobuf_nest(&encoder->message, SAMPLE_ATTRIBUTES, &encoder->inner);
	protobuf_number(&encoder->message, SAMPLE_LINK, link);
	protobuf_varint(&encoder->inner, row->value);
	protobuf_nest(&encoder->message, SAMPLE_VALUES, &encoder->inner);
	protobuf_nest(&encoder->series, PROFILE_SAMPLE, &encoder->message);
}

static void add_value_type(struct encoder *encoder, unsigned int field, uint32_t index)
{
	const struct profile *profile = encoder->profile;
	const struct profile_series *series = profile_series(profile, index);
	const char *name = index == SERIES_WAIT
				   ? TYPE_OF_WAITS
				   : sample_type_of_series(profile_string(profile, series->name));
	AUTO_FREE char *plain = encoder->style.has_plain_types ? plain_name(name) : NULL;

	protobuf_number(&encoder->message, VALUE_TYPE_NAME,
			dictionary_text(&encoder->dictionary, plain ?: name));
	protobuf_number(
		&encoder->message, VALUE_TYPE_UNIT,
		dictionary_text(&encoder->dictionary, profile_string(profile, series->unit)));
	protobuf_nest(&encoder->series, field, &encoder->message);
}

/* Pyroscope knows waits by their having no period, and refuses any other type that has none. */
static void finish_series(struct encoder *encoder, uint32_t series)
{
	const struct profile *profile = encoder->profile;

	add_value_type(encoder, PROFILE_SAMPLE_TYPE, series);
	protobuf_fixed64(&encoder->series, PROFILE_TIME_UNIX_NANO,
			 profile->start_unix_ns + profile->begin_ns + encoder->style.delay_ns);
	protobuf_number(&encoder->series, PROFILE_DURATION_NANO,
			profile->end_ns - profile->begin_ns);
	if (series != SERIES_WAIT) {
		add_value_type(encoder, PROFILE_PERIOD_TYPE, series);
		protobuf_number(&encoder->series, PROFILE_PERIOD, profile_step(profile, series));
	}
	protobuf_nest(&encoder->scope, SCOPE_PROFILES_PROFILE, &encoder->series);
}

static void write_resource(struct encoder *encoder, uint32_t resource, struct sink *sink)
{
	add_resource(encoder, table_row(&encoder->resources, resource));
	protobuf_text(&encoder->message, SCOPE_NAME, "plumbline");
	protobuf_text(&encoder->message, SCOPE_VERSION, PLUMBLINE_VERSION);
	protobuf_nest(&encoder->scope, SCOPE_PROFILES_SCOPE, &encoder->message);
	protobuf_nest(&encoder->resource, RESOURCE_PROFILES_SCOPE_PROFILES, &encoder->scope);
	protobuf_nest(&encoder->top, DATA_RESOURCE_PROFILES, &encoder->resource);
	sink_write(sink, encoder->top.items, encoder->top.count);
	encoder->top.count = 0;
}

void otlp_write_sums(const struct profile *profile, const struct sample_sum *sums, size_t count,
		     struct otlp_style style, struct sink *sink)
{
	CLEANUP(encoder_deinit)
	struct encoder encoder = {
		.profile = profile,
		.style = style,
		.resources = TABLE_INIT(struct resource_key, struct resource),
		.rows = TABLE_INIT(struct row_key, struct row),
	};

	dictionary_init(&encoder.dictionary, profile);
	/* So that the first resource has the profile's measure. */
	for (int is_other = 0; is_other < 2; is_other++)
		for (size_t i = 0; i < count; i++)
			if ((sums[i].key.series != profile->measure) == is_other)
				add_row(&encoder, &sums[i]);
	if (count)
		qsort(encoder.rows.rows, encoder.rows.count, sizeof(struct row), compare_rows);
	table_for_each(struct row, row, &encoder.rows) {
		bool ends_resource = row == table_row(&encoder.rows, encoder.rows.count - 1) ||
				     row[1].key.resource != row->key.resource;

		add_sample(&encoder, row);
		if (ends_resource || row[1].key.series != row->key.series)
			finish_series(&encoder, row->key.series);
		if (ends_resource)
			write_resource(&encoder, row->key.resource, sink);
	}
	dictionary_write(&encoder.dictionary, sink);
}

struct error *otlp_write(const struct profile *profile, struct sink *sink)
{
	CLEANUP(table_deinit) struct table sums = profile_sums(profile);

	otlp_write_sums(profile, sums.rows, sums.count, (struct otlp_style){ 0 }, sink);
	return NULL;
}
