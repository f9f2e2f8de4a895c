#include "format/otlp/dictionary.h"

#include "format/otlp/fields.h"
#include "profile/attributes.h"

struct attribute {
	uint32_t key, text, number;
};

struct link {
	uint8_t trace_id[TRACE_ID_BYTES], span_id[SPAN_ID_BYTES];
};

static void add_entry(struct dictionary *dictionary, unsigned int table)
{
	protobuf_nest(&dictionary->encoded, table, &dictionary->entry);
}

static uint32_t intern_link(struct dictionary *dictionary, const struct link *link)
{
	bool is_new;
	uint32_t index = table_intern(&dictionary->links, link, &is_new);

	if (is_new) {
		protobuf_bytes(&dictionary->entry, LINK_TRACE_ID, link->trace_id, TRACE_ID_BYTES);
		protobuf_bytes(&dictionary->entry, LINK_SPAN_ID, link->span_id, SPAN_ID_BYTES);
		add_entry(dictionary, DICTIONARY_LINK);
	}
	return index;
}

void dictionary_init(struct dictionary *dictionary, const struct profile *profile)
{
	static const unsigned int tables[] = { DICTIONARY_MAPPING, DICTIONARY_LOCATION,
					       DICTIONARY_FUNCTION, DICTIONARY_ATTRIBUTE,
					       DICTIONARY_STACK };

	*dictionary = (struct dictionary){
		.profile = profile,
		.stacks = TABLE_INIT(uint32_t, uint32_t),
		.mappings = TABLE_INIT(uint32_t, uint32_t),
		.attributes = TABLE_INIT(struct attribute, struct attribute),
		.links = TABLE_INIT(struct link, struct link),
	};
	locations_init(&dictionary->locations, profile);
	/* Every table starts with a zero value. */
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		add_entry(dictionary, tables[i]);
	intern_link(dictionary, &(struct link){ 0 });
	dictionary_text(dictionary, "");
}

void dictionary_deinit(struct dictionary *dictionary)
{
	string_table_deinit(&dictionary->strings);
	string_table_deinit(&dictionary->values);
	locations_deinit(&dictionary->locations);
	table_deinit(&dictionary->stacks);
	table_deinit(&dictionary->mappings);
	table_deinit(&dictionary->attributes);
	table_deinit(&dictionary->links);
	vec_free(&dictionary->encoded);
	vec_free(&dictionary->entry);
	vec_free(&dictionary->inner);
}

uint32_t dictionary_text(struct dictionary *dictionary, const char *text)
{
	return string_table_intern(&dictionary->strings, text ?: "");
}

static uint32_t string_index(struct dictionary *dictionary, string_id id)
{
	return dictionary_text(dictionary, profile_string(dictionary->profile, id));
}

uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t stack)
{
	bool is_new;
	uint32_t row = table_intern(&dictionary->stacks, &stack, &is_new);

	if (is_new) {
		locations_add_stack(&dictionary->locations, stack, &dictionary->inner);
		protobuf_nest(&dictionary->entry, STACK_LOCATIONS, &dictionary->inner);
		add_entry(dictionary, DICTIONARY_STACK);
	}
	return row + 1;
}

void pair_add_value(struct byte_vec *pair, const char *text, uint32_t number)
{
	CLEANUP(vec_free) struct byte_vec value = { 0 };

	if (text)
		protobuf_text(&value, ANY_TEXT, text);
	else
		protobuf_number(&value, ANY_INTEGER, number);
	protobuf_nest(pair, PAIR_VALUE, &value);
}

uint32_t dictionary_attribute(struct dictionary *dictionary, const char *key, const char *text,
			      uint32_t number)
{
	struct attribute attribute = { dictionary_text(dictionary, key),
				       text ? string_table_intern(&dictionary->values, text)
					    : NO_INDEX,
				       number };
	bool is_new;
	uint32_t row = table_intern(&dictionary->attributes, &attribute, &is_new);

	if (is_new) {
		protobuf_number(&dictionary->entry, PAIR_KEY, attribute.key);
		pair_add_value(&dictionary->entry, text, number);
		add_entry(dictionary, DICTIONARY_ATTRIBUTE);
	}
	return row + 1;
}

static bool parse_id(const char *text, uint8_t *bytes, size_t size_bytes)
{
	if (!text || strlen(text) != 2 * size_bytes || text[strspn(text, "0123456789abcdef")])
		return false;
	for (size_t i = 0; i < size_bytes; i++)
		bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return true;
}

uint32_t dictionary_link(struct dictionary *dictionary, uint32_t set)
{
	const struct profile *profile = dictionary->profile;
	const char *span =
		profile_string(profile, profile_attribute(profile, set, ATTRIBUTE_SPAN_ID));
	struct link link = { 0 };

	if (!parse_id(profile_string(profile, profile_attribute(profile, set, ATTRIBUTE_TRACE_ID)),
		      link.trace_id, TRACE_ID_BYTES) ||
	    (span && !parse_id(span, link.span_id, SPAN_ID_BYTES)))
		return 0;
	return intern_link(dictionary, &link);
}

static uint32_t mapping_index(struct dictionary *dictionary, uint32_t row)
{
	const struct profile_lib *lib = profile_lib(dictionary->profile, row);
	bool is_new;
	uint32_t index = table_intern(&dictionary->mappings, &row, &is_new) + 1;

	if (!is_new)
		return index;
	const char *build_id = profile_string(dictionary->profile, lib->code_id);
	uint32_t attribute =
		build_id ? dictionary_attribute(dictionary, KEY_BUILD_ID, build_id, 0) : 0;

	protobuf_number(&dictionary->entry, MAPPING_START, lib->link_address);
	protobuf_number(&dictionary->entry, MAPPING_LIMIT, lib->link_address + MAPPING_BYTES);
	protobuf_number(&dictionary->entry, MAPPING_FILENAME,
			string_index(dictionary, lib->path) ?: string_index(dictionary, lib->name));
	protobuf_number(&dictionary->entry, MAPPING_ATTRIBUTES, attribute);
	add_entry(dictionary, DICTIONARY_MAPPING);
	return index;
}

static uint32_t frame_type(struct dictionary *dictionary, const struct profile_frame *frame)
{
	if (frame->category == CATEGORY_KERNEL)
		return dictionary_attribute(dictionary, KEY_FRAME_TYPE, "kernel", 0);
	if (frame->category == CATEGORY_USER && frame->lib != NO_INDEX)
		return dictionary_attribute(dictionary, KEY_FRAME_TYPE, "native", 0);
	return 0;
}

static void add_location(struct dictionary *dictionary, uint32_t id)
{
	const struct profile_frame *frame = location_frame(&dictionary->locations, id);
	uint32_t type = frame_type(dictionary, frame);

	if (frame->lib != NO_INDEX && frame->relative_address != NO_INDEX) {
		uint64_t start = profile_lib(dictionary->profile, frame->lib)->link_address;
		uint32_t mapping = mapping_index(dictionary, frame->lib);

		protobuf_number(&dictionary->entry, LOCATION_MAPPING, mapping);
		protobuf_number(&dictionary->entry, LOCATION_ADDRESS,
				start + frame->relative_address);
	}
	location_add_lines(&dictionary->locations, id, &dictionary->entry, LOCATION_LINE);
	protobuf_number(&dictionary->entry, LOCATION_ATTRIBUTES, type);
	add_entry(dictionary, DICTIONARY_LOCATION);
}

static void add_function(struct dictionary *dictionary, const struct profile_func *func)
{
	protobuf_number(&dictionary->entry, FUNCTION_NAME, string_index(dictionary, func->name));
	if (func->source != NO_INDEX)
		protobuf_number(
			&dictionary->entry, FUNCTION_FILENAME,
			string_index(dictionary,
				     profile_source(dictionary->profile, func->source)->filename));
	protobuf_number(&dictionary->entry, FUNCTION_START_LINE, func->line);
	add_entry(dictionary, DICTIONARY_FUNCTION);
}

void dictionary_write(struct dictionary *dictionary, struct sink *sink)
{
	for (uint32_t id = 1; id <= locations_count(&dictionary->locations); id++)
		add_location(dictionary, id);
	for (uint32_t id = 1; id <= dictionary->locations.functions.count; id++)
		add_function(dictionary, locations_function(&dictionary->locations, id));
	vec_for_each(text, &dictionary->strings.strings)
		protobuf_text(&dictionary->encoded, DICTIONARY_STRING, *text);
	protobuf_nest(&dictionary->entry, DATA_DICTIONARY, &dictionary->encoded);
	sink_write(sink, dictionary->entry.items, dictionary->entry.count);
}
