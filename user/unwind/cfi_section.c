#include "unwind/cfi_section.h"

#include <dwarf.h>

enum {
	FORMAT_MASK = 0x0f,
	SEARCH_ENTRY_BYTES = 8,
	/* Keeps the index of a hostile file to 64 MiB. */
	INDEX_LIMIT = 1 << 23,
};

static uint64_t read_number(const struct cfi_section *section, struct reader *reader,
			    uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return section->word_size == 8 ? reader_u64(reader) : reader_u32(reader);
	case DW_EH_PE_uleb128:
		return reader_uleb128(reader);
	case DW_EH_PE_sleb128:
		return reader_sleb128(reader);
	case DW_EH_PE_udata2:
		return reader_u16(reader);
	case DW_EH_PE_sdata2:
		return (int16_t)reader_u16(reader);
	case DW_EH_PE_udata4:
		return reader_u32(reader);
	case DW_EH_PE_sdata4:
		return (int32_t)reader_u32(reader);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return reader_u64(reader);
	default:
		reader_fail(reader);
		return 0;
	}
}

uint64_t cfi_section_read_address(const struct cfi_section *section, struct reader *reader,
				  uint8_t encoding)
{
	uint64_t here = section->address + reader->offset;
	uint64_t number = read_number(section, reader, encoding);

	switch (encoding & ~FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return number - section->base_virtual_address;
	case DW_EH_PE_pcrel:
		return here + number;
	default:
		reader_fail(reader);
		return 0;
	}
}

struct record {
	struct reader body; /* ends where the record does */
	bool is_cie;
	uint64_t cie_offset;
};

/* False at the terminator, at the section's end, and for a length that passes it. */
static bool read_record(const struct cfi_section *section, uint64_t offset, struct record *record)
{
	struct reader reader = reader_at(section->bytes, offset);
	uint64_t length = reader_u32(&reader);
	bool is_long = length == UINT32_MAX;

	if (is_long)
		length = reader_u64(&reader);
	if (!length || length > reader_left(&reader))
		return false;
	reader.bytes.size = reader.offset + length;

	uint64_t id_offset = reader.offset;
	uint64_t id = is_long ? reader_u64(&reader) : reader_u32(&reader);

	record->body = reader;
	if (section->is_debug_frame) {
		record->is_cie = id == (is_long ? UINT64_MAX : UINT32_MAX);
		record->cie_offset = id;
	} else {
		record->is_cie = id == 0;
		record->cie_offset = id_offset - id;
	}
	return true;
}

static void read_augmentation(const struct cfi_section *section, struct reader *reader,
			      const char *letters, struct cfi_function *function)
{
	struct reader data = { .bytes = reader_take(reader, reader_uleb128(reader)) };

	function->has_augmentation_data = true;
	for (; *letters; letters++) {
		if (*letters == 'R')
			function->pointer_encoding = reader_u8(&data);
		else if (*letters == 'S')
			function->is_signal_frame = true;
		else if (*letters == 'L')
			function->has_landing_pads = reader_u8(&data) != DW_EH_PE_omit;
		else if (*letters == 'P')
			read_number(section, &data, reader_u8(&data));
	}
	if (data.failed)
		reader_fail(reader);
}

static bool read_cie(const struct cfi_section *section, uint64_t offset,
		     struct cfi_function *function)
{
	/* A CIE is read again for each function, so a huge one would cost quadratic time. */
	enum {
		CIE_LIMIT_BYTES = 1024
	};
	struct record record;

	if (!read_record(section, offset, &record) || !record.is_cie ||
	    reader_left(&record.body) > CIE_LIMIT_BYTES)
		return false;
	struct reader *reader = &record.body;
	uint8_t version = reader_u8(reader);
	const char *augmentation = reader_string(reader);

	if (version == 4)
		reader_u16(reader); /* the sizes of an address and of a segment selector */
	*function = (struct cfi_function){ .code_alignment = reader_uleb128(reader) };
	function->data_alignment = reader_sleb128(reader);
	function->return_address_column = version == 1 ? reader_u8(reader) : reader_uleb128(reader);
	if (augmentation[0] == 'z')
		read_augmentation(section, reader, augmentation + 1, function);
	else if (strcmp(augmentation, "S") == 0)
		function->is_signal_frame = true;
	else if (augmentation[0])
		return false;
	function->initial_instructions = *reader;
	return !reader->failed && (version == 1 || version == 3 || version == 4);
}

static bool read_fde(const struct cfi_section *section, struct record *record,
		     struct cfi_function *function)
{
	struct reader *reader = &record->body;

	if (record->is_cie || !read_cie(section, record->cie_offset, function))
		return false;
	function->start = cfi_section_read_address(section, reader, function->pointer_encoding);
	function->end = function->start + read_number(section, reader, function->pointer_encoding);
	if (function->has_augmentation_data)
		reader_take(reader, reader_uleb128(reader));
	function->instructions = *reader;
	return !reader->failed;
}

static int compare_entries(const void *left, const void *right)
{
	const struct cfi_index_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void build_index(struct cfi_section *section)
{
	struct record record;

	section->is_indexed = true;
	for (uint64_t offset = 0; offset <= UINT32_MAX && section->index.count < INDEX_LIMIT &&
				  read_record(section, offset, &record);
	     offset = record.body.bytes.size) {
		struct cfi_function function;

		/* The linker leaves the records of discarded functions at address 0. */
		if (read_fde(section, &record, &function) && function.start < function.end &&
		    function.start <= UINT32_MAX && function.start + section->base_virtual_address)
			vec_push(&section->index,
				 (struct cfi_index_entry){ function.start, offset });
	}
	vec_sort(&section->index, compare_entries);
}

static uint64_t search_table_field(const struct cfi_section *section, size_t entry, size_t field)
{
	int32_t offset;

	memcpy(&offset, section->search_table.data + entry * SEARCH_ENTRY_BYTES + field * 4, 4);
	return section->header_address + offset;
}

/* The last record that starts at or before `address`. */
static bool find_record(struct cfi_section *section, uint64_t address, uint64_t *offset)
{
	size_t after;

	if (section->search_table.size) {
		after = PARTITION_POINT(i, section->search_table.size / SEARCH_ENTRY_BYTES,
					search_table_field(section, i, 0) <= address);
		if (after)
			*offset = search_table_field(section, after - 1, 1) - section->address;
		return after;
	}
	if (!section->is_indexed)
		build_index(section);
	after = PARTITION_POINT(i, section->index.count, section->index.items[i].start <= address);
	if (after)
		*offset = section->index.items[after - 1].record_offset;
	return after;
}

enum cfi_answer cfi_section_find(struct cfi_section *section, uint64_t address,
				 struct cfi_function *function)
{
	struct record record;
	uint64_t offset;

	if (!find_record(section, address, &offset))
		return CFI_NOT_COVERED;
	if (!read_record(section, offset, &record) || !read_fde(section, &record, function))
		return CFI_DAMAGED;
	return function->start <= address && address < function->end ? CFI_FOUND : CFI_NOT_COVERED;
}

static struct cfi_section empty_section(const struct object *object)
{
	return (struct cfi_section){ .base_virtual_address = object->base_virtual_address,
				     .word_size = object->is_64_bit ? 8 : 4 };
}

static void read_header(struct cfi_section *section, const struct object *object)
{
	struct reader reader = { .bytes = object->eh_frame_hdr.bytes };
	uint8_t version = reader_u8(&reader), address_encoding = reader_u8(&reader);
	uint8_t count_encoding = reader_u8(&reader), table_encoding = reader_u8(&reader);

	section->address = section->header_address = object->eh_frame_hdr.relative_address;
	section->address = cfi_section_read_address(section, &reader, address_encoding);
	if (version != 1 || reader.failed)
		return;
	section->bytes = object_bytes_at(object, section->address);

	uint32_t count = read_number(section, &reader, count_encoding);

	if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		section->search_table = reader_take(&reader, (uint64_t)count * SEARCH_ENTRY_BYTES);
}

struct cfi_section cfi_section_eh_frame(const struct object *object)
{
	struct cfi_section section = empty_section(object);
	struct object_section found;

	read_header(&section, object);
	if (!section.search_table.size && object_find_section(object, ".eh_frame", &found)) {
		section.bytes = found.bytes;
		section.address = found.relative_address;
	}
	return section;
}

struct cfi_section cfi_section_debug_frame(const struct object *object, struct bytes bytes)
{
	struct cfi_section section = empty_section(object);

	section.bytes = bytes;
	section.is_debug_frame = true;
	return section;
}

void cfi_section_deinit(struct cfi_section *section)
{
	vec_free(&section->index);
}
