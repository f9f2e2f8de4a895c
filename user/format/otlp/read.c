#include "format/otlp/otlp.h"

#include <inttypes.h>
#include <sys/param.h>

#include "format/otlp/fields.h"
#include "format/untimed.h"
#include "profile/attributes.h"

enum {
	SNIFFED_BYTES = 1024,
	FIRST_MESSAGE_TAG = 1 << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_BYTES,
	SECOND_MESSAGE_TAG = 2 << PROTOBUF_WIRE_TYPE_BITS | PROTOBUF_BYTES,
};

struct message_vec VEC_OF(struct bytes);

struct decoder {
	struct proto_reader proto; /* first, for build_id_of() */
	struct untimed untimed;
	struct message_vec links, attributes, stacks;
	uint32_t *read_stacks; /* in step with `stacks`: the profile's row plus one, or 0 */
	string_id host;
	uint64_t start_unix_ns, end_unix_ns;
	unsigned __int128 period_ns;
	uint32_t first_series; /* that has samples; or none */
	const char *unknown_type;
};

/* What a profile's values are. `series` is none if they cannot be read. */
struct kind {
	uint32_t series;
	unsigned __int128 unit_ns; /* 1 for what is not time */
};

struct pair {
	const char *key; /* our own, where we have one */
	string_id text;	 /* none if it is empty; a number's too */
	uint32_t number;
};

static void decoder_deinit(struct decoder *decoder)
{
	untimed_deinit(&decoder->untimed);
	proto_reader_deinit(&decoder->proto);
	vec_free(&decoder->links);
	vec_free(&decoder->attributes);
	vec_free(&decoder->stacks);
	free(decoder->read_stacks);
}

static struct bytes entry_at(struct decoder *decoder, const struct message_vec *table,
			     uint64_t index)
{
	decoder->proto.is_corrupt |= index && index >= table->count;
	return index && index < table->count ? table->items[index] : (struct bytes){ 0 };
}

static struct pair read_pair(struct proto_reader *proto, struct bytes message, const char *key)
{
	struct bytes value = proto_field(proto, message, PAIR_VALUE).bytes;
	struct bytes text = proto_field(proto, value, ANY_TEXT).bytes;
	struct protobuf_field integer = proto_field(proto, value, ANY_INTEGER);
	AUTO_FREE char *digits =
		integer.number ? xasprintf("%" PRId64, (int64_t)integer.value) : NULL;

	return (struct pair){ otlp_own_key(key),
			      text.size ? proto_intern(proto, text)
			      : digits	? profile_intern(proto->profile, digits)
					: proto_string(proto, value, ANY_TEXT_INDEX),
			      MIN(integer.value, INT32_MAX) };
}

static struct pair attribute_at(struct decoder *decoder, uint64_t index)
{
	struct bytes message = entry_at(decoder, &decoder->attributes, index);

	return read_pair(&decoder->proto, message, proto_text(&decoder->proto, message, PAIR_KEY));
}

/* It is called while a stack is read, whose ids are in the reader's own `numbers`. */
static string_id build_id_of(struct proto_reader *proto, struct bytes mapping)
{
	struct proto_reader lister = { 0 };
	string_id build_id = NO_INDEX;

	proto_list_numbers(&lister, mapping, MAPPING_ATTRIBUTES);
	for (size_t i = 0; i < MIN(lister.numbers.count, MAX_ATTRIBUTES); i++) {
		struct pair pair = attribute_at((struct decoder *)proto, lister.numbers.items[i]);

		if (strcmp(pair.key, KEY_BUILD_ID) == 0)
			build_id = pair.text;
	}
	vec_free(&lister.numbers);
	return build_id;
}

static const struct proto_layout layout = {
	MAPPING_START,	     MAPPING_FILE_OFFSET, MAPPING_FILENAME, LOCATION_MAPPING,
	LOCATION_ADDRESS,    LOCATION_LINE,	  FUNCTION_NAME,    FUNCTION_FILENAME,
	FUNCTION_START_LINE, build_id_of,
};

static void index_entries(struct proto_reader *proto, struct bytes dictionary, unsigned int number,
			  struct table *table)
{
	FOR_FIELDS(entry, proto, dictionary, number)
		proto_add_entry(table, table->count, entry.bytes);
}

static void list_entries(struct proto_reader *proto, struct bytes dictionary, unsigned int number,
			 struct message_vec *table)
{
	FOR_FIELDS(entry, proto, dictionary, number)
		vec_push(table, entry.bytes);
}

static void read_dictionary(struct decoder *decoder, struct bytes dictionary)
{
	struct proto_reader *proto = &decoder->proto;

	proto_read_strings(proto, dictionary, DICTIONARY_STRING);
	index_entries(proto, dictionary, DICTIONARY_MAPPING, &proto->mappings);
	index_entries(proto, dictionary, DICTIONARY_FUNCTION, &proto->functions);
	index_entries(proto, dictionary, DICTIONARY_LOCATION, &proto->locations);
	list_entries(proto, dictionary, DICTIONARY_LINK, &decoder->links);
	list_entries(proto, dictionary, DICTIONARY_ATTRIBUTE, &decoder->attributes);
	list_entries(proto, dictionary, DICTIONARY_STACK, &decoder->stacks);
	decoder->read_stacks = xcalloc(decoder->stacks.count + 1, sizeof(uint32_t));
	proto->is_corrupt |= !proto->strings.count;
}

static uint32_t stack_at(struct decoder *decoder, uint64_t index)
{
	struct bytes message = entry_at(decoder, &decoder->stacks, index);
	uint32_t *known = &decoder->read_stacks[index < decoder->stacks.count ? index : 0];

	if (!*known)
		*known = proto_read_stack(&decoder->proto, message, STACK_LOCATIONS) + 1;
	return *known - 1;
}

/* `set` takes what says nothing of the process or the thread. */
static void apply_pair(struct decoder *decoder, struct pair pair, struct untimed_owner *owner,
		       uint32_t *set)
{
	if (strcmp(pair.key, KEY_PID) == 0)
		owner->pid = pair.number;
	else if (strcmp(pair.key, KEY_TID) == 0)
		owner->tid = pair.number;
	else if (strcmp(pair.key, ATTRIBUTE_PROCESS) == 0)
		owner->process = pair.text;
	else if (strcmp(pair.key, ATTRIBUTE_THREAD) == 0)
		owner->thread = pair.text;
	else if (strcmp(pair.key, ATTRIBUTE_HOST) == 0 &&
		 (decoder->host == NO_INDEX || decoder->host == pair.text))
		decoder->host = pair.text;
	else if (*pair.key)
		*set = profile_set_attribute(decoder->proto.profile, *set, pair.key, pair.text);
}

static struct untimed_owner read_resource(struct decoder *decoder, struct bytes resource)
{
	struct proto_reader *proto = &decoder->proto;
	struct untimed_owner owner = { .process = NO_INDEX, .thread = NO_INDEX };

	FOR_FIELDS(each, proto, resource, RESOURCE_ATTRIBUTE) {
		struct bytes text = proto_field(proto, each.bytes, PAIR_KEY).bytes;
		const char *key =
			text.size ? profile_string(proto->profile, proto_intern(proto, text))
				  : proto_text(proto, each.bytes, PAIR_KEY_INDEX);

		apply_pair(decoder, read_pair(proto, each.bytes, key), &owner, &owner.attributes);
	}
	if (owner.process == NO_INDEX)
		owner.process =
			profile_attribute(proto->profile, owner.attributes, ATTRIBUTE_SERVICE);
	return owner;
}

/* An id of zeros is none. */
static uint32_t with_id(struct profile *profile, uint32_t set, const char *key, struct bytes id)
{
	char text[2 * TRACE_ID_BYTES + 1] = "";

	for (size_t i = 0; i < MIN(id.size, TRACE_ID_BYTES); i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", id.data[i]);
	return text[strspn(text, "0")]
		       ? profile_set_attribute(profile, set, key, profile_intern(profile, text))
		       : set;
}

/* Without values, each timestamp counts as 1. */
static struct error *sum_values(struct proto_reader *proto, struct bytes sample, uint64_t *sum)
{
	proto_list_numbers(proto, sample, SAMPLE_VALUES);
	vec_for_each(value, &proto->numbers)
		if (*value > INT64_MAX || (*sum += *value) > INT64_MAX)
			return error_new("it has a negative or too large a value");
	if (!proto->numbers.count)
		FOR_FIELDS(times, proto, sample, SAMPLE_TIMESTAMPS)
			*sum += times.wire_type == PROTOBUF_BYTES
					? times.bytes.size / sizeof(uint64_t)
					: 1;
	return NULL;
}

static struct error *read_sample(struct decoder *decoder, struct bytes message,
				 struct untimed_owner owner, struct kind kind)
{
	struct proto_reader *proto = &decoder->proto;
	struct profile *profile = proto->profile;
	struct bytes link =
		entry_at(decoder, &decoder->links, proto_field(proto, message, SAMPLE_LINK).value);
	uint32_t stack = stack_at(decoder, proto_field(proto, message, SAMPLE_STACK).value);
	uint32_t set = NO_ATTRIBUTES;
	uint64_t sum = 0;

	proto_list_numbers(proto, message, SAMPLE_ATTRIBUTES);
	vec_for_each(index, &proto->numbers)
		apply_pair(decoder, attribute_at(decoder, *index), &owner, &set);
	set = with_id(profile, set, ATTRIBUTE_TRACE_ID,
		      proto_field(proto, link, LINK_TRACE_ID).bytes);
	set = with_id(profile, set, ATTRIBUTE_SPAN_ID,
		      proto_field(proto, link, LINK_SPAN_ID).bytes);
	TRY(sum_values(proto, message, &sum));
	unsigned __int128 value = sum * MIN(kind.unit_ns, UINT64_MAX);

	if (decoder->first_series == NO_INDEX)
		decoder->first_series = kind.series;
	return untimed_add(
		&decoder->untimed, owner,
		(struct profile_sample){ .stack = stack, .series = kind.series, .attributes = set },
		value, kind.series == SERIES_CPU ? MAX(value / profile->interval_ns, 1) : 1);
}

/* 0 unless the profile was sampled by CPU time. */
static unsigned __int128 cpu_period_ns(struct proto_reader *proto, struct bytes profile)
{
	struct bytes type = proto_field(proto, profile, PROFILE_PERIOD_TYPE).bytes;

	if (strcmp(proto_text(proto, type, VALUE_TYPE_NAME), "cpu") != 0)
		return 0;
	return (unsigned __int128)proto_field(proto, profile, PROFILE_PERIOD).value *
	       proto_unit_ns(proto, type);
}

static struct kind kind_of(struct decoder *decoder, struct bytes profile)
{
	struct proto_reader *proto = &decoder->proto;
	struct bytes type = proto_field(proto, profile, PROFILE_SAMPLE_TYPE).bytes;
	const char *name = proto_text(proto, type, VALUE_TYPE_NAME);
	uint64_t unit_ns = proto_unit_ns(proto, type);

	decoder->unknown_type = name;
	if (unit_ns && strcmp(name, "cpu") == 0)
		return (struct kind){ SERIES_CPU, unit_ns };
	if (unit_ns && strcmp(name, TYPE_OF_WAITS) == 0)
		return (struct kind){ SERIES_WAIT, unit_ns };
	if (!unit_ns && strcmp(name, "samples") == 0 && cpu_period_ns(proto, profile))
		return (struct kind){ SERIES_CPU, cpu_period_ns(proto, profile) };
	return (struct kind){ proto_add_series(proto, type), 1 };
}

static struct error *read_samples(struct decoder *decoder, struct bytes profile,
				  struct untimed_owner owner)
{
	struct kind kind = kind_of(decoder, profile);

	FOR_FIELDS(sample, &decoder->proto, profile, PROFILE_SAMPLE)
		if (kind.series != NO_INDEX && !decoder->proto.is_corrupt)
			TRY(read_sample(decoder, sample.bytes, owner, kind));
	return NULL;
}

static struct error *read_times(struct decoder *decoder, struct bytes profile,
				struct untimed_owner owner __attribute__((unused)))
{
	struct proto_reader *proto = &decoder->proto;
	uint64_t start_ns =
		MIN(proto_field(proto, profile, PROFILE_TIME_UNIX_NANO).value, INT64_MAX);
	uint64_t length_ns =
		MIN(proto_field(proto, profile, PROFILE_DURATION_NANO).value, INT64_MAX);
	unsigned __int128 period_ns = cpu_period_ns(proto, profile);

	if (!decoder->end_unix_ns || start_ns < decoder->start_unix_ns)
		decoder->start_unix_ns = start_ns;
	decoder->end_unix_ns = MAX(decoder->end_unix_ns, start_ns + length_ns);
	if (period_ns && (!decoder->period_ns || period_ns < decoder->period_ns))
		decoder->period_ns = period_ns;
	return NULL;
}

typedef struct error *profile_visitor(struct decoder *decoder, struct bytes profile,
				      struct untimed_owner owner);

static struct error *visit_profiles(struct decoder *decoder, struct bytes file,
				    profile_visitor *visit)
{
	struct proto_reader *proto = &decoder->proto;

	FOR_FIELDS(resource, proto, file, DATA_RESOURCE_PROFILES) {
		struct untimed_owner owner = read_resource(
			decoder,
			proto_field(proto, resource.bytes, RESOURCE_PROFILES_RESOURCE).bytes);

		FOR_FIELDS(scope, proto, resource.bytes, RESOURCE_PROFILES_SCOPE_PROFILES)
			FOR_FIELDS(profile, proto, scope.bytes, SCOPE_PROFILES_PROFILE)
				TRY(visit(decoder, profile.bytes, owner));
	}
	return NULL;
}

/*
 * It starts with a message within a message, where pprof has a number or a list. The first tag is
 * also a line's end, but the second is in no text.
 */
bool otlp_sniff(struct bytes start)
{
	struct reader reader = { start };
	uint64_t outer = reader_uleb128(&reader);

	reader_uleb128(&reader);
	uint64_t inner = reader_uleb128(&reader);

	/* With no resource it starts with the dictionary, and that with an empty mapping. */
	if (outer == SECOND_MESSAGE_TAG)
		return inner == FIRST_MESSAGE_TAG && !reader_uleb128(&reader) && !reader.failed;
	return outer == FIRST_MESSAGE_TAG &&
	       (inner == FIRST_MESSAGE_TAG || inner == SECOND_MESSAGE_TAG) &&
	       memchr(start.data, SECOND_MESSAGE_TAG, MIN(start.size, SNIFFED_BYTES));
}

struct error *otlp_read(struct source *source, struct profile *empty)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };
	CLEANUP(decoder_deinit)
	struct decoder decoder = { .host = NO_INDEX, .first_series = NO_INDEX };
	size_t dictionaries = 0;

	TRY(source_read_all(source, &bytes));
	struct bytes file = { bytes.items, bytes.count };

	untimed_init(&decoder.untimed, empty);
	proto_reader_init(&decoder.proto, empty, &layout);
	FOR_FIELDS(dictionary, &decoder.proto, file, DATA_DICTIONARY)
		dictionaries++;
	if (dictionaries > 1)
		return error_new("it is several OTLP messages, one after another; give one");
	read_dictionary(&decoder, proto_field(&decoder.proto, file, DATA_DICTIONARY).bytes);
	empty->title = profile_intern(empty, "OTLP");
	TRY(visit_profiles(&decoder, file, read_times));
	proto_set_times(empty, decoder.period_ns, decoder.start_unix_ns);
	TRY(visit_profiles(&decoder, file, read_samples));
	if (decoder.proto.is_corrupt)
		return error_new(
			"it is a truncated or corrupt OTLP profile, or not of version 1.11");
	if (decoder.first_series == NO_INDEX && decoder.unknown_type)
		return error_new(
			"it has no samples of CPU time, waiting, bytes or events, only of '%s'",
			decoder.unknown_type);
	if (decoder.first_series != NO_INDEX && !series_is_time(decoder.first_series))
		empty->measure = decoder.first_series;
	if (decoder.host != NO_INDEX)
		profile_add_text_fact(empty, "Recording", "Host",
				      profile_string(empty, decoder.host));
	untimed_finish(&decoder.untimed,
		       MIN(decoder.end_unix_ns - decoder.start_unix_ns, (uint64_t)INT64_MAX));
	return NULL;
}
