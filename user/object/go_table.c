#include "object/go_table.h"

#include "base/vec.h"
#include "object/go_module.h"

enum {
	HEADER_FIXED_BYTES = 8,
	INLINE_INDEX_VALUES = 2, /* the runtime's PCDATA_InlTreeIndex */
	INLINE_TREE_DATA = 3,	 /* and FUNCDATA_InlTree */
};

static uint64_t read_word(const struct go_table *table, struct reader *reader)
{
	return reader_word(reader, table->object->is_64_bit);
}

/* Entries and offsets were words until Go 1.18. */
static size_t field_size(const struct go_table *table)
{
	return table->version == GO_TABLE_1_16 && table->object->is_64_bit ? 8 : 4;
}

static uint64_t read_field(const struct go_table *table, struct reader *reader)
{
	return reader_word(reader, field_size(table) == 8);
}

static struct bytes read_part(const struct go_table *table, struct reader *header)
{
	uint64_t offset = read_word(table, header);

	return bytes_slice(header->bytes, offset, header->bytes.size - offset);
}

bool go_table_init(struct go_table *table, const struct object *object)
{
	struct object_section section;
	struct reader header;

	*table = (struct go_table){ .object = object };
	if (!go_module_find_table(object, &section, &table->version))
		return false;
	table->instruction_quantum = section.bytes.data[6];
	header = reader_at(section.bytes, HEADER_FIXED_BYTES);
	table->function_count = read_word(table, &header);
	read_word(table, &header); /* the number of files */
	if (table->version != GO_TABLE_1_16)
		read_word(table, &header); /* the text's start, which Go 1.26 no longer fills in */
	table->names = read_part(table, &header);
	table->unit_files = read_part(table, &header);
	table->file_names = read_part(table, &header);
	table->pc_values = read_part(table, &header);
	table->functions = read_part(table, &header);
	if (!table->names.size ||
	    table->function_count >= table->functions.size / (2 * field_size(table)))
		return false;
	if (table->version != GO_TABLE_1_16)
		return go_module_read(&section, table);
	table->text_relative_address = -object->base_virtual_address;
	table->function_data_relative_address = -object->base_virtual_address;
	return true;
}

/* The index pairs each function's entry with the place of its record, and closes with their end. */
static uint64_t entry_address(const struct go_table *table, size_t index)
{
	struct reader reader = reader_at(table->functions, index * 2 * field_size(table));

	return table->text_relative_address + read_field(table, &reader);
}

static struct bytes read_inline_tree(const struct go_table *table, struct reader *record)
{
	uint64_t place;

	reader_take(record, -record->offset % field_size(table));
	reader_take(record, INLINE_TREE_DATA * field_size(table));
	place = read_field(table, record);
	if (place == (table->version == GO_TABLE_1_16 ? 0 : UINT32_MAX))
		return (struct bytes){ 0 };
	return object_bytes_at(table->object, table->function_data_relative_address + place);
}

static bool read_function(const struct go_table *table, uint64_t offset, struct go_function *out)
{
	struct reader record = reader_at(table->functions, offset), values;
	uint32_t value_table_count;
	uint8_t data_count;

	read_field(table, &record); /* the entry again */
	out->name = bytes_string(table->names, reader_u32(&record));
	reader_take(&record, 2 * sizeof(uint32_t)); /* about arguments and `defer` */
	out->sp_values = reader_u32(&record);
	out->file_values = reader_u32(&record);
	out->line_values = reader_u32(&record);
	value_table_count = reader_u32(&record);
	out->unit = reader_u32(&record);
	out->start_line = table->version >= GO_TABLE_1_20 ? reader_u32(&record) : 0;
	out->id = reader_u8(&record);
	out->flags = reader_u8(&record);
	reader_u8(&record);
	data_count = reader_u8(&record);
	values = reader_at(reader_take(&record, value_table_count * sizeof(uint32_t)),
			   INLINE_INDEX_VALUES * sizeof(uint32_t));
	out->inline_values = reader_u32(&values);
	if (data_count > INLINE_TREE_DATA)
		out->inline_tree = read_inline_tree(table, &record);
	return !record.failed && *out->name;
}

bool go_table_find(const struct go_table *table, uint64_t relative_address, struct go_function *out)
{
	size_t after = PARTITION_POINT(i, table->function_count + (size_t)1,
				       entry_address(table, i) <= relative_address);
	struct reader index;

	if (!after || after > table->function_count)
		return false;
	*out = (struct go_function){ .relative_address = entry_address(table, after - 1) };
	out->size_bytes = entry_address(table, after) - out->relative_address;
	index = reader_at(table->functions, (2 * after - 1) * field_size(table));
	return read_function(table, read_field(table, &index), out);
}

bool go_table_find_name(const struct go_table *table, const char *name, struct go_function *out)
{
	/* The names end where the next part begins. */
	size_t names_bytes = table->unit_files.size < table->names.size
				     ? table->names.size - table->unit_files.size
				     : 0;
	const uint8_t *found = memmem(table->names.data, names_bytes, name, strlen(name) + 1);

	for (size_t i = 0; found && i < table->function_count; i++) {
		struct reader index = reader_at(table->functions, (2 * i + 1) * field_size(table));
		struct reader record =
			reader_at(table->functions, read_field(table, &index) + field_size(table));

		if (reader_u32(&record) == found - table->names.data)
			return go_table_find(table, entry_address(table, i), out);
	}
	return false;
}

/* Runs a table of (change of value, length of code) pairs up to an address. -1 means no value. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t values, uint64_t relative_address)
{
	struct reader reader = reader_at(table->pc_values, values);
	uint64_t end = function->relative_address;
	uint32_t value = -1;

	for (bool is_first = true; values && !reader.failed; is_first = false) {
		uint32_t zigzag = reader_uleb128(&reader);

		if (!zigzag && !is_first)
			break;
		value += -(zigzag & 1) ^ (zigzag >> 1);
		end += reader_uleb128(&reader) * table->instruction_quantum;
		if (relative_address < end)
			return value;
	}
	return -1;
}

bool go_function_sp_delta(const struct go_table *table, const struct go_function *function,
			  uint64_t relative_address, uint32_t *delta_bytes)
{
	int32_t delta = value_at(table, function, function->sp_values, relative_address);

	*delta_bytes = delta;
	return delta >= 0;
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
				uint64_t relative_address)
{
	int32_t file = value_at(table, function, function->file_values, relative_address);
	int32_t line = value_at(table, function, function->line_values, relative_address);
	struct reader files =
		reader_at(table->unit_files, ((uint64_t)function->unit + file) * sizeof(uint32_t));
	const char *path = bytes_string(table->file_names, reader_u32(&files));
	bool is_known = file >= 0 && line >= 0 && !files.failed && *path;

	return (struct go_frame){ function->name, is_known ? path : NULL, is_known ? line : 0,
				  function->start_line };
}

/* If the address is in inlined code, names `frame` after that and moves the address to the call. */
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
			       uint64_t *relative_address, struct go_frame *frame)
{
	bool is_compact = table->version >= GO_TABLE_1_20;
	size_t call_size = is_compact ? 16 : 20, name_offset = is_compact ? 4 : 12;
	int32_t index = value_at(table, function, function->inline_values, *relative_address);
	struct reader call = reader_at(function->inline_tree, index * call_size + name_offset);
	const char *name = bytes_string(table->names, reader_u32(&call));
	uint32_t call_offset = reader_u32(&call), start_line = is_compact ? reader_u32(&call) : 0;

	if (index < 0 || call.failed || !*name || call_offset >= function->size_bytes)
		return false;
	frame->function = name;
	frame->start_line = start_line;
	*relative_address = function->relative_address + call_offset;
	return true;
}

size_t go_function_frames(const struct go_table *table, const struct go_function *function,
			  uint64_t relative_address, struct go_frame *frames, size_t limit)
{
	for (size_t count = 1; count <= limit; count++) {
		struct go_frame *frame = &frames[count - 1];

		*frame = frame_at(table, function, relative_address);
		if (!leave_inlined_call(table, function, &relative_address, frame))
			return count;
	}
	frames[0] = (struct go_frame){ function->name };
	return 1;
}
