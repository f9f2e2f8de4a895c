#include "format/proto_reader.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "format/locations.h"
#include "format/sums.h"
#include "format/untimed.h"
#include "profile/measure.h"

#define MAX_INTERVAL_NS (3600 * NS_PER_SECOND)
#define MAX_START_UNIX_NS (UINT64_C(1) << 62)

enum {
	MAX_INLINE_DEPTH = 255
};

/* A mapping, function or location, by its id. */
struct entry {
	uint64_t id;
	struct bytes message;
	uint32_t first_frame, frame_count; /* of a location, once it is used */
};

void proto_reader_init(struct proto_reader *reader, struct profile *empty,
		       const struct proto_layout *layout)
{
	*reader = (struct proto_reader){ empty, layout };
	reader->mappings = reader->functions = reader->locations =
		TABLE_INIT(uint64_t, struct entry);
}

void proto_reader_deinit(struct proto_reader *reader)
{
	vec_free(&reader->strings);
	vec_free(&reader->frames);
	table_deinit(&reader->mappings);
	table_deinit(&reader->functions);
	table_deinit(&reader->locations);
	vec_free(&reader->numbers);
}

string_id proto_intern(struct proto_reader *reader, struct bytes text)
{
	return string_table_intern_bytes(&reader->profile->strings, (const char *)text.data ?: "",
					 text.size);
}

void proto_read_strings(struct proto_reader *reader, struct bytes message, unsigned int number)
{
	FOR_FIELDS(text, reader, message, number)
		vec_push(&reader->strings, proto_intern(reader, text.bytes));
}

void proto_set_times(struct profile *profile, unsigned __int128 period_ns, uint64_t start_unix_ns)
{
	profile->interval_ns =
		period_ns ? MAX(MIN(period_ns, MAX_INTERVAL_NS), NS_PER_US) : NS_PER_MS;
	profile->start_unix_ns =
		start_unix_ns < MAX_START_UNIX_NS ? start_unix_ns - start_unix_ns % NS_PER_MS : 0;
}

void proto_add_entry(struct table *table, uint64_t id, struct bytes message)
{
	((struct entry *)table_add(table, &id, NULL))->message = message;
}

struct protobuf_field proto_field(struct proto_reader *reader, struct bytes message,
				  unsigned int number)
{
	struct protobuf_field last = { 0 };

	FOR_FIELDS(field, reader, message, number)
		last = field;
	return last;
}

string_id proto_string(struct proto_reader *reader, struct bytes message, unsigned int number)
{
	uint64_t index = proto_field(reader, message, number).value;

	reader->is_corrupt |= index && index >= reader->strings.count;
	return index && index < reader->strings.count ? reader->strings.items[index] : NO_INDEX;
}

const char *proto_text(struct proto_reader *reader, struct bytes message, unsigned int number)
{
	return profile_string(reader->profile, proto_string(reader, message, number)) ?: "";
}

void proto_list_numbers(struct proto_reader *reader, struct bytes message, unsigned int number)
{
	reader->numbers.count = 0;
	FOR_FIELDS(field, reader, message, number) {
		struct reader packed = { field.bytes };

		if (field.wire_type != PROTOBUF_BYTES)
			vec_push(&reader->numbers, field.value);
		while (reader_left(&packed))
			vec_push(&reader->numbers, reader_uleb128(&packed));
		reader->is_corrupt |= packed.failed;
	}
}

/* Empty for an id of 0. */
static struct bytes message_of(struct proto_reader *reader, const struct table *table, uint64_t id)
{
	const struct entry *entry = id ? table_find(table, &id) : NULL;

	reader->is_corrupt |= id && !entry;
	return entry ? entry->message : (struct bytes){ 0 };
}

uint64_t proto_unit_ns(struct proto_reader *reader, struct bytes type)
{
	static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds" };
	uint64_t ns = 1;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++, ns *= 1000)
		if (strcmp(proto_text(reader, type, VALUE_TYPE_UNIT), units[i]) == 0)
			return ns;
	return 0;
}

uint32_t proto_add_series(struct proto_reader *reader, struct bytes type)
{
	const char *unit = proto_text(reader, type, VALUE_TYPE_UNIT);
	bool is_bytes = strcmp(unit, "bytes") == 0;

	if (!is_bytes && strcmp(unit, "count") != 0)
		return NO_INDEX;
	return profile_name_series(reader->profile,
				   series_of_sample_type(proto_text(reader, type, VALUE_TYPE_NAME)),
				   is_bytes ? UNIT_BYTES : UNIT_COUNT);
}

/* What the frames of a location share. */
static struct profile_frame place_of(struct proto_reader *reader, struct bytes location)
{
	struct profile *profile = reader->profile;
	struct bytes mapping =
		message_of(reader, &reader->mappings,
			   proto_field(reader, location, reader->layout->location_mapping).value);
	const char *path = proto_text(reader, mapping, reader->layout->mapping_filename);
	uint64_t start = proto_field(reader, mapping, reader->layout->mapping_start).value;
	uint64_t relative_address =
		proto_field(reader, location, reader->layout->location_address).value - start;
	struct profile_frame frame = { .lib = NO_INDEX,
				       .relative_address = NO_INDEX,
				       .symbol = NO_INDEX };

	if (!*path)
		return frame;
	frame.lib = profile_add_lib(
		profile, (struct profile_lib){ .name = profile_intern(profile, basename(path)),
					       .path = profile_intern(profile, path),
					       .debug_path = profile_intern(profile, path),
					       .arch = NO_INDEX,
					       .code_id = reader->layout->build_id(reader, mapping),
					       .breakpad_id = NO_INDEX });
	/* Further into a file, only its segments tell an offset's relative address. */
	if (!proto_field(reader, mapping, reader->layout->mapping_file_offset).value &&
	    relative_address <= INT32_MAX)
		frame.relative_address = relative_address;
	if (*path == '[' && strcmp(path, "[vdso]") != 0)
		frame.category = CATEGORY_KERNEL;
	return frame;
}

static void add_frame(struct proto_reader *reader, struct profile_frame frame, uint64_t address,
		      struct bytes line)
{
	struct profile *profile = reader->profile;
	struct bytes function = message_of(reader, &reader->functions,
					   proto_field(reader, line, LINE_FUNCTION_ID).value);
	string_id file = proto_string(reader, function, reader->layout->function_filename);
	struct profile_func func = {
		.name = proto_string(reader, function, reader->layout->function_name),
		.lib = frame.lib,
		.source = file == NO_INDEX
				  ? NO_INDEX
				  : profile_add_source(profile, (struct profile_source){ file }),
		.line = MIN(
			proto_field(reader, function, reader->layout->function_start_line).value,
			INT32_MAX),
	};

	if (func.name == NO_INDEX) {
		AUTO_FREE char *name = xasprintf("0x%" PRIx64, address);

		func.name = profile_intern(profile, name);
	}
	frame.func = profile_add_func(profile, func);
	frame.line = MIN(proto_field(reader, line, LINE_NUMBER).value, INT32_MAX);
	frame.column = MIN(proto_field(reader, line, LINE_COLUMN).value, INT32_MAX);
	frame.category = frame.category ?: untimed_category(profile_string(profile, func.name));
	vec_push(&reader->frames, profile_add_frame(profile, frame));
}

static void read_location(struct proto_reader *reader, struct entry *location)
{
	CLEANUP(vec_free) VEC(struct bytes) lines = { 0 };
	struct profile_frame frame = place_of(reader, location->message);
	uint64_t address =
		frame.relative_address == NO_INDEX
			? proto_field(reader, location->message, reader->layout->location_address)
				  .value
			: frame.relative_address;

	FOR_FIELDS(line, reader, location->message, reader->layout->location_line)
		vec_push(&lines, line.bytes);
	if (!lines.count)
		vec_push(&lines, (struct bytes){ 0 });
	location->first_frame = reader->frames.count;
	/* The last line is the outermost. */
	for (; lines.count && frame.inline_depth <= MAX_INLINE_DEPTH; frame.inline_depth++)
		add_frame(reader, frame, address, lines.items[--lines.count]);
	location->frame_count = frame.inline_depth;
}

uint32_t proto_read_stack(struct proto_reader *reader, struct bytes message, unsigned int number)
{
	struct profile *profile = reader->profile;
	struct profile_stack stack = { .parent = NO_INDEX };

	proto_list_numbers(reader, message, number);
	for (size_t i = reader->numbers.count;
	     i-- && profile->stacks.count <= UNTIMED_MAX_STACKS;) {
		struct entry *location = table_find(&reader->locations, &reader->numbers.items[i]);

		reader->is_corrupt |= !location;
		if (location && !location->frame_count)
			read_location(reader, location);
		for (uint32_t depth = 0; location && depth < location->frame_count; depth++) {
			stack.frame = reader->frames.items[location->first_frame + depth];
			stack.parent = profile_add_stack(profile, stack);
		}
	}
	if (stack.parent != NO_INDEX)
		return stack.parent;
	stack.frame = profile_add_label_frame(profile, FRAME_INCOMPLETE_PREFIX "empty]",
					      CATEGORY_OTHER, 0);
	return profile_add_stack(profile, stack);
}

const char *proto_mapping_name(struct proto_reader *reader, uint64_t id, const char *otherwise)
{
	const struct entry *mapping = table_find(&reader->mappings, &id);
	const char *path =
		mapping ? proto_text(reader, mapping->message, reader->layout->mapping_filename)
			: "";

	return *path ? basename(path) : otherwise;
}
