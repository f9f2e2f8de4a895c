/*
 * What reading pprof and reading OTLP share: protocol buffers with a table of strings, and stacks
 * made of locations, functions and mappings. Whatever is amiss sets `is_corrupt`, and reads as
 * zeros.
 */
#pragma once

#include "codec/protobuf.h"
#include "profile/profile.h"

struct proto_reader;

/* Where a format keeps these. */
struct proto_layout {
	unsigned int mapping_start, mapping_file_offset, mapping_filename;
	unsigned int location_mapping, location_address, location_line;
	unsigned int function_name, function_filename, function_start_line;
	string_id (*build_id)(struct proto_reader *reader, struct bytes mapping);
};

struct proto_reader {
	struct profile *profile;
	const struct proto_layout *layout;
	struct u32_vec strings, frames;
	struct table mappings, functions, locations; /* see proto_add_entry() */
	struct u64_vec numbers;
	bool is_corrupt;
};

void proto_reader_init(struct proto_reader *reader, struct profile *empty,
		       const struct proto_layout *layout);
void proto_reader_deinit(struct proto_reader *reader);

/* Visits the fields of one number. */
#define FOR_FIELDS(field, reader, message, wanted)                                             \
	for (struct protobuf_field(field) = { .rest = { message } };                           \
	     protobuf_next(&(field)) || ((reader)->is_corrupt |= (field).rest.failed, false);) \
		if ((field).number == (wanted))

/* The last counts, and an absent one is zeros. */
struct protobuf_field proto_field(struct proto_reader *reader, struct bytes message,
				  unsigned int number);
/* Puts a repeated number, packed or not, in the reader's `numbers`. */
void proto_list_numbers(struct proto_reader *reader, struct bytes message, unsigned int number);

string_id proto_intern(struct proto_reader *reader, struct bytes text);
void proto_read_strings(struct proto_reader *reader, struct bytes message, unsigned int number);
/* Of a field that indexes the strings. The empty one is none, or "". */
string_id proto_string(struct proto_reader *reader, struct bytes message, unsigned int number);
const char *proto_text(struct proto_reader *reader, struct bytes message, unsigned int number);

/* The fields of ValueType. */
enum {
	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2,
};

/* How many nanoseconds 1 of a value type is; 0 if it is not a time. */
uint64_t proto_unit_ns(struct proto_reader *reader, struct bytes type);
/* Adds the series of a value type in bytes or counts, and yields it; or none. */
uint32_t proto_add_series(struct proto_reader *reader, struct bytes type);
/* Sets the profile's interval and start. Either may be 0 for unknown, or absurd. */
void proto_set_times(struct profile *profile, unsigned __int128 period_ns, uint64_t start_unix_ns);

/* Adds to the reader's mappings, functions or locations. */
void proto_add_entry(struct table *table, uint64_t id, struct bytes message);
/* From a repeated field of locations' ids, innermost first. */
uint32_t proto_read_stack(struct proto_reader *reader, struct bytes message, unsigned int number);
/* The name of the file in the mapping with this id, or else `otherwise`. */
const char *proto_mapping_name(struct proto_reader *reader, uint64_t id, const char *otherwise);
