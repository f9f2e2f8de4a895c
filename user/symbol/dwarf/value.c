#include "symbol/dwarf/value.h"

int dw_form_size(const struct dw_encoding *encoding, uint16_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return encoding->offset_size;
	default:
		return -1;
	}
}

static uint64_t read_variable_size(struct reader *reader, uint16_t form)
{
	uint64_t start = reader->offset;

	switch (form) {
	case DW_FORM_sdata:
		return reader_sleb128(reader);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return reader_uleb128(reader);
	case DW_FORM_string:
		reader_string(reader);
		return start;
	case DW_FORM_block1:
		return reader_take(reader, reader_u8(reader)).size;
	case DW_FORM_block2:
		return reader_take(reader, reader_u16(reader)).size;
	case DW_FORM_block4:
		return reader_take(reader, reader_u32(reader)).size;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return reader_take(reader, reader_uleb128(reader)).size;
	default:
		reader_fail(reader);
		return 0;
	}
}

struct dw_value dw_read_value(struct reader *reader, const struct dw_encoding *encoding,
			      uint16_t form)
{
	struct dw_value value = { form == DW_FORM_indirect ? reader_uleb128(reader) : form };
	int size_bytes = dw_form_size(encoding, value.form);

	if (size_bytes < 0)
		value.number = read_variable_size(reader, value.form);
	else if (size_bytes > (int)sizeof(value.number))
		reader_take(reader, size_bytes);
	else
		value.number = dw_read_number(reader, size_bytes);
	return value;
}

static const char *indexed_string(const struct dw_unit *unit, uint64_t index)
{
	uint8_t size = unit->encoding.offset_size;
	/* A split unit's offsets simply follow their header, which DWARF 4 lacks. */
	uint64_t base = unit->file->is_split && unit->encoding.version >= 5
				? 2 * size
				: unit->root.fields[DW_STR_OFFSETS_BASE].number;
	struct reader reader = dw_unit_reader(unit, DW_STR_OFFSETS, base + index * size);
	uint64_t offset = dw_read_number(&reader, size);

	return reader.failed ? "" : bytes_string(dw_file_section(unit->file, DW_STR), offset);
}

static const char *string_of(const struct dw_unit *unit, struct bytes source, struct dw_value value)
{
	struct dw_file *file = unit->file;

	switch (value.form) {
	case DW_FORM_string:
		return bytes_string(source, value.number);
	case DW_FORM_strp:
		return bytes_string(dw_file_section(file, DW_STR), value.number);
	case DW_FORM_line_strp:
		return bytes_string(dw_file_section(file, DW_LINE_STR), value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return file->supplement ? bytes_string(dw_file_section(file->supplement, DW_STR),
						       value.number)
					: "";
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return indexed_string(unit, value.number);
	default:
		return "";
	}
}

const char *dw_value_string(const struct dw_unit *unit, struct bytes source, struct dw_value value)
{
	const char *text = string_of(unit, source, value);

	return *text && dw_file_spend(unit->file, strlen(text) / 16) ? text : NULL;
}

const char *dw_entry_string(const struct dw_entry *entry, enum dw_field field)
{
	return dw_value_string(entry->unit, entry->unit->bytes, entry->fields[field]);
}

uint64_t dw_indexed_address(struct dw_unit *unit, uint64_t index)
{
	const struct dw_unit *linked = dw_linked_unit(unit);
	uint8_t size = linked->encoding.address_size;
	struct reader reader = dw_unit_reader(
		linked, DW_ADDR, linked->root.fields[DW_ADDR_BASE].number + index * size);

	return dw_read_number(&reader, size);
}

bool dw_entry_address(const struct dw_entry *entry, enum dw_field field, uint64_t *address)
{
	struct dw_value value = entry->fields[field];

	switch (value.form) {
	case DW_FORM_addr:
		*address = value.number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		*address = dw_indexed_address(entry->unit, value.number);
		return true;
	default:
		return false;
	}
}

static struct dw_reference reference_into(struct dw_file *file, uint64_t offset)
{
	struct dw_unit *unit = file ? dw_file_unit_at(file, offset) : NULL;

	return (struct dw_reference){ unit, unit ? offset - unit->place.starts[DW_INFO] : 0 };
}

struct dw_reference dw_entry_reference(const struct dw_entry *entry, enum dw_field field)
{
	struct dw_value value = entry->fields[field];
	struct dw_unit *unit = entry->unit;
	uint64_t own_offset = value.number - unit->place.starts[DW_INFO];

	switch (value.form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return (struct dw_reference){ unit, value.number };
	case DW_FORM_ref_addr:
		if (own_offset < unit->bytes.size)
			return (struct dw_reference){ unit, own_offset };
		/* A split unit cannot be read without its own skeleton. */
		return reference_into(unit->file->is_split ? NULL : unit->file, value.number);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return reference_into(unit->file->supplement, value.number);
	default:
		return (struct dw_reference){ 0 };
	}
}
