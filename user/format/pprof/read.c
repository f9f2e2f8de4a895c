/* A message's parts may come in any order, so the file is gone through once for each kind. */
#include "format/pprof/pprof.h"

#include <sys/param.h>

#include "base/clock.h"
#include "format/pprof/fields.h"
#include "format/untimed.h"
#include "profile/measure.h"

enum {
	SNIFFED_BYTES = 256,
	NO_COLUMN = -1,
};

/* Which of a sample's values says something, and how many nanoseconds 1 is, if it is a time. */
struct column {
	int64_t index;
	uint64_t unit_ns;
};

struct decoder {
	struct proto_reader proto;
	struct bytes file;
	struct untimed untimed;
	struct column columns[MAX_SERIES], counts;
};

static void decoder_deinit(struct decoder *decoder)
{
	untimed_deinit(&decoder->untimed);
	proto_reader_deinit(&decoder->proto);
}

static string_id build_id_of(struct proto_reader *reader, struct bytes mapping)
{
	return proto_string(reader, mapping, MAPPING_BUILD_ID);
}

static const struct proto_layout layout = {
	MAPPING_START,	     MAPPING_FILE_OFFSET, MAPPING_FILENAME, LOCATION_MAPPING_ID,
	LOCATION_ADDRESS,    LOCATION_LINE,	  FUNCTION_NAME,    FUNCTION_FILENAME,
	FUNCTION_START_LINE, build_id_of,
};

static void index_entries(struct decoder *decoder, unsigned int number, struct table *table)
{
	/* The id is the same field in all. */
	FOR_FIELDS(field, &decoder->proto, decoder->file, number)
		proto_add_entry(table, proto_field(&decoder->proto, field.bytes, MAPPING_ID).value,
				field.bytes);
}

/* As in pprof itself, the type shown is the one that the file names, or else its last. */
static void choose_measure(struct decoder *decoder, bool has_time)
{
	struct profile *profile = decoder->proto.profile;
	uint32_t named = profile_find_series(
		profile, series_of_sample_type(proto_text(&decoder->proto, decoder->file,
							  PROFILE_DEFAULT_SAMPLE_TYPE)));

	if (named != NO_INDEX || !has_time)
		profile->measure = named != NO_INDEX ? named : profile->series.count - 1;
}

static struct error *read_heading(struct decoder *decoder)
{
	struct profile *profile = decoder->proto.profile;
	struct bytes period_type =
		proto_field(&decoder->proto, decoder->file, PROFILE_PERIOD_TYPE).bytes;
	uint64_t period = proto_field(&decoder->proto, decoder->file, PROFILE_PERIOD).value;
	unsigned __int128 period_ns =
		(unsigned __int128)period * proto_unit_ns(&decoder->proto, period_type);
	uint64_t start_ns = proto_field(&decoder->proto, decoder->file, PROFILE_TIME_NANOS).value;
	struct column *cpu = &decoder->columns[SERIES_CPU], *wait = &decoder->columns[SERIES_WAIT];
	const char *name = "nothing";
	int64_t index = 0;

	proto_set_times(profile, period_ns, start_ns);
	*cpu = *wait = decoder->counts = (struct column){ NO_COLUMN };
	FOR_FIELDS(type, &decoder->proto, decoder->file, PROFILE_SAMPLE_TYPE) {
		struct column column = { index++, proto_unit_ns(&decoder->proto, type.bytes) };
		uint32_t series;

		name = proto_text(&decoder->proto, type.bytes, VALUE_TYPE_NAME);
		if (column.unit_ns && strcmp(name, "cpu") == 0)
			*cpu = column;
		else if (column.unit_ns &&
			 (strcmp(name, "wait") == 0 || strcmp(name, "delay") == 0))
			*wait = column;
		else if (!column.unit_ns && strcmp(name, "samples") == 0)
			decoder->counts = (struct column){ column.index,
							   period_ns ? profile->interval_ns : 0 };
		else if ((series = proto_add_series(&decoder->proto, type.bytes)) != NO_INDEX)
			decoder->columns[series] = (struct column){ column.index, 1 };
	}
	if (!cpu->unit_ns &&
	    strcmp(proto_text(&decoder->proto, period_type, VALUE_TYPE_NAME), "cpu") == 0)
		*cpu = decoder->counts;
	bool has_time = cpu->unit_ns || wait->unit_ns;

	if (!has_time && profile->series.count == SERIES_OF_TIME_COUNT &&
	    !decoder->proto.is_corrupt)
		return error_new("its samples count '%s', not CPU time, waiting, bytes or events",
				 name);
	choose_measure(decoder, has_time);
	return NULL;
}

static void read_label(struct decoder *decoder, struct bytes label, struct untimed_owner *owner,
		       struct profile_sample *sample)
{
	const char *key = proto_text(&decoder->proto, label, LABEL_KEY);
	string_id text = proto_string(&decoder->proto, label, LABEL_TEXT);
	uint32_t number = MIN(proto_field(&decoder->proto, label, LABEL_NUMBER).value, INT32_MAX);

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
			profile_set_attribute(decoder->proto.profile, owner->attributes, key, text);
	else
		sample->attributes = profile_set_attribute(decoder->proto.profile,
							   sample->attributes, key, text);
}

static uint64_t value_in(const struct decoder *decoder, struct column column)
{
	return (size_t)column.index < decoder->proto.numbers.count
		       ? decoder->proto.numbers.items[column.index]
		       : 0;
}

static struct error *read_sample(struct decoder *decoder, struct bytes message)
{
	struct untimed_owner owner = { .process = NO_INDEX, .thread = NO_INDEX };
	struct profile_sample sample = { .stack = proto_read_stack(&decoder->proto, message,
								   SAMPLE_LOCATION_IDS) };

	FOR_FIELDS(label, &decoder->proto, message, SAMPLE_LABEL)
		read_label(decoder, label.bytes, &owner, &sample);
	proto_list_numbers(&decoder->proto, message, SAMPLE_VALUES);
	for (uint32_t series = 0; series < decoder->proto.profile->series.count; series++) {
		uint64_t value = value_in(decoder, decoder->columns[series]);
		unsigned __int128 ns = (unsigned __int128)value * decoder->columns[series].unit_ns;
		uint64_t count = series != SERIES_CPU ? 1 : value_in(decoder, decoder->counts);

		if (value > INT64_MAX)
			return error_new(
				"it has a negative value, as a difference of profiles does; "
				"give the two profiles to `plumbline report --diff`");
		sample.series = series;
		TRY(untimed_add(&decoder->untimed, owner, sample, ns,
				count ?: MAX(ns / decoder->proto.profile->interval_ns, 1)));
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
	CLEANUP(decoder_deinit) struct decoder decoder = { 0 };

	TRY(source_read_all(source, &file));
	decoder.file = (struct bytes){ file.items, file.count };
	untimed_init(&decoder.untimed, empty);
	proto_reader_init(&decoder.proto, empty, &layout);
	proto_read_strings(&decoder.proto, decoder.file, PROFILE_STRING_TABLE);
	index_entries(&decoder, PROFILE_MAPPING, &decoder.proto.mappings);
	index_entries(&decoder, PROFILE_FUNCTION, &decoder.proto.functions);
	index_entries(&decoder, PROFILE_LOCATION, &decoder.proto.locations);
	TRY(read_heading(&decoder));
	uint64_t program =
		decoder.proto.mappings.count ? *(uint64_t *)decoder.proto.mappings.rows : 0;

	empty->title = profile_intern(empty, proto_mapping_name(&decoder.proto, program, "pprof"));
	FOR_FIELDS(sample, &decoder.proto, decoder.file, PROFILE_SAMPLE)
		TRY(decoder.proto.is_corrupt ? NULL : read_sample(&decoder, sample.bytes));
	untimed_finish(&decoder.untimed,
		       MIN(proto_field(&decoder.proto, decoder.file, PROFILE_DURATION_NANOS).value,
			   INT64_MAX));
	return decoder.proto.is_corrupt ? error_new("it is a truncated or corrupt pprof profile")
					: NULL;
}
