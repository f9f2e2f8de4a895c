/* A message's parts may come in any order, so the file is gone through once for each kind. */
#include "format/pprof/pprof.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "format/pprof/fields.h"
#include "format/untimed.h"
#include "profile/measure.h"

enum {
	SNIFFED_BYTES = 256,
	MAX_INLINE_DEPTH = 255,
	NO_COLUMN = -1,
};

#define MAX_INTERVAL_NS (3600 * NS_PER_SECOND)
#define MAX_START_UNIX_NS (UINT64_C(1) << 62)

/* A mapping, function or location, by its id. */
struct entry {
	uint64_t id;
	struct bytes message;
	uint32_t first_frame, frame_count; /* of a location, once it is used */
};

/* Which of a sample's values says something, and how many nanoseconds 1 is, if it is a time. */
struct column {
	int64_t index;
	uint64_t unit_ns;
};

struct decoder {
	struct profile *profile;
	struct bytes file;
	struct untimed untimed;
	struct u32_vec strings, frames;
	struct table mappings, functions, locations;
	struct column columns[MAX_SERIES], counts;
	struct u64_vec numbers;
	bool is_corrupt;
};

static void decoder_deinit(struct decoder *decoder)
{
	untimed_deinit(&decoder->untimed);
	vec_free(&decoder->strings);
	vec_free(&decoder->frames);
	table_deinit(&decoder->mappings);
	table_deinit(&decoder->functions);
	table_deinit(&decoder->locations);
	vec_free(&decoder->numbers);
}

/* Visits the fields of one number. */
#define FOR_FIELDS(field, decoder, message, wanted)                                             \
	for (struct protobuf_field(field) = { .rest = { message } };                            \
	     protobuf_next(&(field)) || ((decoder)->is_corrupt |= (field).rest.failed, false);) \
		if ((field).number == (wanted))

/* The last counts, and an absent one is zeros. */
static struct protobuf_field field_of(struct decoder *decoder, struct bytes message,
				      unsigned int number)
{
	struct protobuf_field last = { 0 };

	FOR_FIELDS(field, decoder, message, number)
		last = field;
	return last;
}

/* None for the empty string. */
static string_id string_of(struct decoder *decoder, struct bytes message, unsigned int number)
{
	uint64_t index = field_of(decoder, message, number).value;

	decoder->is_corrupt |= index && index >= decoder->strings.count;
	return index && index < decoder->strings.count ? decoder->strings.items[index] : NO_INDEX;
}

static const char *text_of(struct decoder *decoder, struct bytes message, unsigned int number)
{
	return profile_string(decoder->profile, string_of(decoder, message, number)) ?: "";
}

/* Puts a repeated number, packed or not, in the decoder's `numbers`. */
static void list_numbers(struct decoder *decoder, struct bytes message, unsigned int number)
{
	decoder->numbers.count = 0;
	FOR_FIELDS(field, decoder, message, number) {
		struct reader packed = { field.bytes };

		if (field.wire_type != PROTOBUF_BYTES)
			vec_push(&decoder->numbers, field.value);
		while (reader_left(&packed))
			vec_push(&decoder->numbers, reader_uleb128(&packed));
		decoder->is_corrupt |= packed.failed;
	}
}

static void index_entries(struct decoder *decoder, unsigned int number, struct table *table)
{
	*table = TABLE_INIT(uint64_t, struct entry);
	FOR_FIELDS(field, decoder, decoder->file, number) {
		uint64_t id = field_of(decoder, field.bytes, MAPPING_ID).value; /* alike in all */

		((struct entry *)table_add(table, &id, NULL))->message = field.bytes;
	}
}

/* Empty for an id of 0. */
static struct bytes message_of(struct decoder *decoder, const struct table *table, uint64_t id)
{
	const struct entry *entry = id ? table_find(table, &id) : NULL;

	decoder->is_corrupt |= id && !entry;
	return entry ? entry->message : (struct bytes){ 0 };
}

/* Of a value type; 0 if it is not a time. */
static uint64_t unit_ns(struct decoder *decoder, struct bytes type)
{
	static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds" };
	uint64_t ns = 1;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++, ns *= 1000)
		if (strcmp(text_of(decoder, type, VALUE_TYPE_UNIT), units[i]) == 0)
			return ns;
	return 0;
}

/* Yields the series of a sample type in bytes or counts; or none. */
static uint32_t add_series(struct decoder *decoder, struct bytes type)
{
	const char *unit = text_of(decoder, type, VALUE_TYPE_UNIT);
	bool is_bytes = strcmp(unit, "bytes") == 0;

	if (!is_bytes && strcmp(unit, "count") != 0)
		return NO_INDEX;
	return profile_name_series(decoder->profile,
				   pprof_series_name(text_of(decoder, type, VALUE_TYPE_NAME)),
				   is_bytes ? UNIT_BYTES : UNIT_COUNT);
}

/* As in pprof itself, the type shown is the one that the file names, or else its last. */
static void choose_measure(struct decoder *decoder, bool has_time)
{
	struct profile *profile = decoder->profile;
	uint32_t named = profile_find_series(
		profile,
		pprof_series_name(text_of(decoder, decoder->file, PROFILE_DEFAULT_SAMPLE_TYPE)));

	if (named != NO_INDEX || !has_time)
		profile->measure = named != NO_INDEX ? named : profile->series.count - 1;
}

static struct error *read_heading(struct decoder *decoder)
{
	struct profile *profile = decoder->profile;
	struct bytes period_type = field_of(decoder, decoder->file, PROFILE_PERIOD_TYPE).bytes;
	uint64_t period = field_of(decoder, decoder->file, PROFILE_PERIOD).value;
	uint64_t period_ns =
		MIN((unsigned __int128)period * unit_ns(decoder, period_type), MAX_INTERVAL_NS);
	uint64_t start_ns = field_of(decoder, decoder->file, PROFILE_TIME_NANOS).value;
	struct column *cpu = &decoder->columns[SERIES_CPU], *wait = &decoder->columns[SERIES_WAIT];
	const char *name = "nothing";
	int64_t index = 0;

	*cpu = *wait = decoder->counts = (struct column){ NO_COLUMN };
	FOR_FIELDS(type, decoder, decoder->file, PROFILE_SAMPLE_TYPE) {
		struct column column = { index++, unit_ns(decoder, type.bytes) };
		uint32_t series;

		name = text_of(decoder, type.bytes, VALUE_TYPE_NAME);
		if (column.unit_ns && strcmp(name, "cpu") == 0)
			*cpu = column;
		else if (column.unit_ns &&
			 (strcmp(name, "wait") == 0 || strcmp(name, "delay") == 0))
			*wait = column;
		else if (!column.unit_ns && strcmp(name, "samples") == 0)
			decoder->counts = (struct column){ column.index, period_ns };
		else if ((series = add_series(decoder, type.bytes)) != NO_INDEX)
			decoder->columns[series] = (struct column){ column.index, 1 };
	}
	if (!cpu->unit_ns && strcmp(text_of(decoder, period_type, VALUE_TYPE_NAME), "cpu") == 0)
		*cpu = decoder->counts;
	bool has_time = cpu->unit_ns || wait->unit_ns;

	if (!has_time && profile->series.count == SERIES_OF_TIME_COUNT && !decoder->is_corrupt)
		return error_new("its samples count '%s', not CPU time, waiting, bytes or events",
				 name);
	choose_measure(decoder, has_time);
	profile->interval_ns = period_ns ? MAX(period_ns, NS_PER_US) : NS_PER_MS;
	profile->start_unix_ns = start_ns < MAX_START_UNIX_NS ? start_ns - start_ns % NS_PER_MS : 0;
	return NULL;
}

/* What the frames of a location share. */
static struct profile_frame place_of(struct decoder *decoder, struct bytes location)
{
	struct profile *profile = decoder->profile;
	struct bytes mapping = message_of(decoder, &decoder->mappings,
					  field_of(decoder, location, LOCATION_MAPPING_ID).value);
	const char *path = text_of(decoder, mapping, MAPPING_FILENAME);
	uint64_t start = field_of(decoder, mapping, MAPPING_START).value;
	uint64_t relative_address = field_of(decoder, location, LOCATION_ADDRESS).value - start;
	struct profile_frame frame = { .lib = NO_INDEX,
				       .relative_address = NO_INDEX,
				       .symbol = NO_INDEX };

	if (!*path)
		return frame;
	frame.lib = profile_add_lib(
		profile,
		(struct profile_lib){ .name = profile_intern(profile, basename(path)),
				      .path = profile_intern(profile, path),
				      .debug_path = profile_intern(profile, path),
				      .arch = NO_INDEX,
				      .code_id = string_of(decoder, mapping, MAPPING_BUILD_ID),
				      .breakpad_id = NO_INDEX });
	/* Further into a file, only its segments tell an offset's relative address. */
	if (!field_of(decoder, mapping, MAPPING_FILE_OFFSET).value && relative_address <= INT32_MAX)
		frame.relative_address = relative_address;
	if (*path == '[' && strcmp(path, "[vdso]") != 0)
		frame.category = CATEGORY_KERNEL;
	return frame;
}

static void add_frame(struct decoder *decoder, struct profile_frame frame, uint64_t address,
		      struct bytes line)
{
	struct profile *profile = decoder->profile;
	struct bytes function = message_of(decoder, &decoder->functions,
					   field_of(decoder, line, LINE_FUNCTION_ID).value);
	string_id file = string_of(decoder, function, FUNCTION_FILENAME);
	struct profile_func func = {
		.name = string_of(decoder, function, FUNCTION_NAME),
		.lib = frame.lib,
		.source = file == NO_INDEX
				  ? NO_INDEX
				  : profile_add_source(profile, (struct profile_source){ file }),
		.line = MIN(field_of(decoder, function, FUNCTION_START_LINE).value, INT32_MAX),
	};

	if (func.name == NO_INDEX) {
		AUTO_FREE char *name = xasprintf("0x%" PRIx64, address);

		func.name = profile_intern(profile, name);
	}
	frame.func = profile_add_func(profile, func);
	frame.line = MIN(field_of(decoder, line, LINE_NUMBER).value, INT32_MAX);
	frame.column = MIN(field_of(decoder, line, LINE_COLUMN).value, INT32_MAX);
	frame.category = frame.category ?: untimed_category(profile_string(profile, func.name));
	vec_push(&decoder->frames, profile_add_frame(profile, frame));
}

static void read_location(struct decoder *decoder, struct entry *location)
{
	CLEANUP(vec_free) VEC(struct bytes) lines = { 0 };
	struct profile_frame frame = place_of(decoder, location->message);
	uint64_t address = frame.relative_address == NO_INDEX
				   ? field_of(decoder, location->message, LOCATION_ADDRESS).value
				   : frame.relative_address;

	FOR_FIELDS(line, decoder, location->message, LOCATION_LINE)
		vec_push(&lines, line.bytes);
	if (!lines.count)
		vec_push(&lines, (struct bytes){ 0 });
	location->first_frame = decoder->frames.count;
	/* The last line is the outermost. */
	for (; lines.count && frame.inline_depth <= MAX_INLINE_DEPTH; frame.inline_depth++)
		add_frame(decoder, frame, address, lines.items[--lines.count]);
	location->frame_count = frame.inline_depth;
}

static uint32_t read_stack(struct decoder *decoder, struct bytes sample)
{
	struct profile *profile = decoder->profile;
	struct profile_stack stack = { .parent = NO_INDEX };

	list_numbers(decoder, sample, SAMPLE_LOCATION_IDS);
	for (size_t i = decoder->numbers.count;
	     i-- && profile->stacks.count <= UNTIMED_MAX_STACKS;) {
		struct entry *location =
			table_find(&decoder->locations, &decoder->numbers.items[i]);

		decoder->is_corrupt |= !location;
		if (location && !location->frame_count)
			read_location(decoder, location);
		for (uint32_t depth = 0; location && depth < location->frame_count; depth++) {
			stack.frame = decoder->frames.items[location->first_frame + depth];
			stack.parent = profile_add_stack(profile, stack);
		}
	}
	if (stack.parent != NO_INDEX)
		return stack.parent;
	stack.frame = profile_add_label_frame(profile, FRAME_INCOMPLETE_PREFIX "empty]",
					      CATEGORY_OTHER, 0);
	return profile_add_stack(profile, stack);
}

static void read_label(struct decoder *decoder, struct bytes label, struct untimed_owner *owner,
		       struct profile_sample *sample)
{
	const char *key = text_of(decoder, label, LABEL_KEY);
	string_id text = string_of(decoder, label, LABEL_TEXT);
	uint32_t number = MIN(field_of(decoder, label, LABEL_NUMBER).value, INT32_MAX);

	if (strcmp(key, "process") == 0)
		owner->process = text;
	else if (strcmp(key, "thread") == 0)
		owner->thread = text;
	else if (strcmp(key, "pid") == 0)
		owner->pid = number;
	else if (strcmp(key, "tid") == 0)
		owner->tid = number;
	else if (strcmp(key, ATTRIBUTE_CGROUP) == 0 || strcmp(key, ATTRIBUTE_CONTAINER) == 0)
		owner->attributes =
			profile_set_attribute(decoder->profile, owner->attributes, key, text);
	else
		sample->attributes =
			profile_set_attribute(decoder->profile, sample->attributes, key, text);
}

static uint64_t value_in(const struct decoder *decoder, struct column column)
{
	return (size_t)column.index < decoder->numbers.count ? decoder->numbers.items[column.index]
							     : 0;
}

static struct error *read_sample(struct decoder *decoder, struct bytes message)
{
	struct untimed_owner owner = { .process = NO_INDEX, .thread = NO_INDEX };
	struct profile_sample sample = { .stack = read_stack(decoder, message) };

	FOR_FIELDS(label, decoder, message, SAMPLE_LABEL)
		read_label(decoder, label.bytes, &owner, &sample);
	list_numbers(decoder, message, SAMPLE_VALUES);
	for (uint32_t series = 0; series < decoder->profile->series.count; series++) {
		uint64_t value = value_in(decoder, decoder->columns[series]);
		unsigned __int128 ns = (unsigned __int128)value * decoder->columns[series].unit_ns;
		uint64_t count = series != SERIES_CPU ? 1 : value_in(decoder, decoder->counts);

		if (value > INT64_MAX)
			return error_new(
				"it has a negative value, as a difference of profiles does; "
				"give the two profiles to `plumbline report --diff`");
		sample.series = series;
		TRY(untimed_add(&decoder->untimed, owner, sample, ns,
				count ?: MAX(ns / decoder->profile->interval_ns, 1)));
	}
	return NULL;
}

/* No text has a byte below the tab, which a profile's first types and ids are. */
bool pprof_sniff(struct bytes start)
{
	struct protobuf_field first = { .rest = { start } };

	if (!protobuf_next(&first) || first.number > PROFILE_DOC_URL)
		return false;
	for (size_t i = 0; i < MIN(start.size, SNIFFED_BYTES); i++)
		if (start.data[i] < '\t')
			return true;
	return false;
}

struct error *pprof_read(struct source *source, struct profile *empty)
{
	CLEANUP(vec_free) struct byte_vec file = { 0 };
	CLEANUP(decoder_deinit) struct decoder decoder = { .profile = empty };

	TRY(source_read_all(source, &file));
	decoder.file = (struct bytes){ file.items, file.count };
	untimed_init(&decoder.untimed, empty);
	FOR_FIELDS(text, &decoder, decoder.file, PROFILE_STRING_TABLE)
		vec_push(&decoder.strings,
			 string_table_intern_bytes(&empty->strings,
						   (const char *)text.bytes.data ?: "",
						   text.bytes.size));
	index_entries(&decoder, PROFILE_MAPPING, &decoder.mappings);
	index_entries(&decoder, PROFILE_FUNCTION, &decoder.functions);
	index_entries(&decoder, PROFILE_LOCATION, &decoder.locations);
	TRY(read_heading(&decoder));
	const struct entry *program = decoder.mappings.count ? decoder.mappings.rows : NULL;
	const char *path = program ? text_of(&decoder, program->message, MAPPING_FILENAME) : "";

	empty->title = profile_intern(empty, *path ? basename(path) : "pprof");
	FOR_FIELDS(sample, &decoder, decoder.file, PROFILE_SAMPLE)
		TRY(decoder.is_corrupt ? NULL : read_sample(&decoder, sample.bytes));
	untimed_finish(
		&decoder.untimed,
		MIN(field_of(&decoder, decoder.file, PROFILE_DURATION_NANOS).value, INT64_MAX));
	return decoder.is_corrupt ? error_new("it is a truncated or corrupt pprof profile") : NULL;
}
