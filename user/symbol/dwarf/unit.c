#include "symbol/dwarf/unit.h"

#include "symbol/dwarf/lines.h"
#include "symbol/dwarf/value.h"

static enum dw_field field_of(uint64_t attribute)
{
	static const uint8_t standard[] = {
		[DW_AT_name] = DW_NAME,
		[DW_AT_linkage_name] = DW_LINKAGE_NAME,
		[DW_AT_abstract_origin] = DW_ORIGIN,
		[DW_AT_specification] = DW_SPECIFICATION,
		[DW_AT_low_pc] = DW_LOW_PC,
		[DW_AT_call_origin] = DW_ORIGIN,
		[DW_AT_call_return_pc] = DW_LOW_PC,
		[DW_AT_high_pc] = DW_HIGH_PC,
		[DW_AT_ranges] = DW_RANGE_LIST,
		[DW_AT_decl_file] = DW_DECL_FILE,
		[DW_AT_decl_line] = DW_DECL_LINE,
		[DW_AT_call_file] = DW_CALL_FILE,
		[DW_AT_call_line] = DW_CALL_LINE,
		[DW_AT_call_column] = DW_CALL_COLUMN,
		[DW_AT_language] = DW_LANGUAGE,
		[DW_AT_comp_dir] = DW_DIRECTORY,
		[DW_AT_stmt_list] = DW_LINE_PROGRAM,
		[DW_AT_addr_base] = DW_ADDR_BASE,
		[DW_AT_rnglists_base] = DW_RNGLISTS_BASE,
		[DW_AT_str_offsets_base] = DW_STR_OFFSETS_BASE,
		[DW_AT_dwo_name] = DW_SPLIT_NAME,
	};

	switch (attribute) {
	case DW_AT_MIPS_linkage_name:
		return DW_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return DW_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return DW_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return DW_SPLIT_NAME;
	case DW_AT_GNU_dwo_id:
		return DW_SPLIT_ID;
	default:
		return attribute < ARRAY_SIZE(standard) ? standard[attribute] : DW_UNREAD;
	}
}

static bool read_next_layout(struct dw_unit *unit)
{
	struct reader *reader = &unit->unread_layouts;
	struct dw_layout layout = { reader_uleb128(reader),
				    .first_attribute = unit->attributes.count };

	if (!layout.code) {
		reader_fail(reader);
		return false;
	}
	layout.tag = reader_uleb128(reader);
	layout.has_children = reader_u8(reader);
	for (;; layout.attribute_count++) {
		uint64_t name = reader_uleb128(reader);
		struct dw_attribute_layout attribute = { reader_uleb128(reader), field_of(name) };

		if (!name)
			break;
		if (attribute.form == DW_FORM_implicit_const)
			attribute.implicit_value = reader_sleb128(reader);
		attribute.size_bytes = dw_form_size(&unit->encoding, attribute.form);
		layout.size_bytes = attribute.size_bytes < 0 || layout.size_bytes < 0
					    ? -1
					    : layout.size_bytes + attribute.size_bytes;
		vec_push(&unit->attributes, attribute);
	}
	vec_push(&unit->layouts, layout);
	return dw_file_spend(unit->file, layout.attribute_count + 1);
}

static const struct dw_layout *find_layout(struct dw_unit *unit, uint64_t code)
{
	/* Compilers count from 1. */
	if (code - 1 < unit->layouts.count && unit->layouts.items[code - 1].code == code)
		return &unit->layouts.items[code - 1];
	if (code <= unit->layouts.count ||
	    (unit->layouts.count && vec_last(&unit->layouts)->code != unit->layouts.count)) {
		dw_file_spend(unit->file, unit->layouts.count / 8);
		vec_for_each(layout, &unit->layouts) {
			if (layout->code == code)
				return layout;
		}
	}
	while (read_next_layout(unit)) {
		if (vec_last(&unit->layouts)->code == code)
			return vec_last(&unit->layouts);
	}
	return NULL;
}

static void skip_attributes(struct dw_walk *walk)
{
	const struct dw_unit *unit = walk->unit;

	if (walk->layout.size_bytes >= 0) {
		reader_take(&walk->reader, walk->layout.size_bytes);
		return;
	}
	for (uint32_t i = 0; i < walk->layout.attribute_count; i++) {
		const struct dw_attribute_layout *attribute =
			&unit->attributes.items[walk->layout.first_attribute + i];

		if (attribute->size_bytes >= 0)
			reader_take(&walk->reader, attribute->size_bytes);
		else
			dw_read_value(&walk->reader, &unit->encoding, attribute->form);
	}
}

bool dw_walk_next(struct dw_walk *walk)
{
	const struct dw_layout *layout;
	uint64_t code = 0;

	if (walk->is_unread)
		skip_attributes(walk);
	walk->is_unread = false;
	while (!code && reader_left(&walk->reader)) {
		walk->offset = walk->reader.offset;
		code = reader_uleb128(&walk->reader);
		if (!code && walk->next_depth)
			walk->next_depth--;
	}
	if (!code && !walk->reader.failed)
		return false;
	layout = code ? find_layout(walk->unit, code) : NULL;
	if (!layout) {
		dw_file_report_damage(walk->unit->file, "an entry cannot be decoded");
		return false;
	}
	walk->layout = *layout;
	walk->depth = walk->next_depth;
	walk->next_depth += layout->has_children;
	walk->is_unread = true;
	return dw_file_spend(walk->unit->file, layout->attribute_count + 1);
}

void dw_walk_read(struct dw_walk *walk, struct dw_entry *out)
{
	struct dw_unit *unit = walk->unit;

	*out = (struct dw_entry){ unit, walk->offset, walk->layout.tag };
	for (uint32_t i = 0; i < walk->layout.attribute_count; i++) {
		const struct dw_attribute_layout *attribute =
			&unit->attributes.items[walk->layout.first_attribute + i];
		struct dw_value *value = &out->fields[attribute->field];

		if (attribute->form == DW_FORM_implicit_const)
			*value = (struct dw_value){ DW_FORM_sdata, attribute->implicit_value };
		else
			*value = dw_read_value(&walk->reader, &unit->encoding, attribute->form);
	}
	walk->is_unread = false;
}

bool dw_unit_read_entry(struct dw_unit *unit, uint64_t offset, struct dw_entry *out)
{
	struct dw_walk walk = { unit, reader_at(unit->bytes, offset) };

	if (!dw_walk_next(&walk) || walk.offset != offset)
		return false;
	dw_walk_read(&walk, out);
	return !walk.reader.failed;
}

/* Leaves `reader` at the root entry. */
static bool read_header(struct dw_unit *unit, struct reader *reader)
{
	struct dw_encoding *encoding = &unit->encoding;
	uint8_t type = DW_UT_compile;

	encoding->version = reader_u16(reader);
	if (encoding->version >= 5) {
		type = reader_u8(reader);
		encoding->address_size = reader_u8(reader);
	}
	unit->unread_layouts =
		dw_unit_reader(unit, DW_ABBREV, dw_read_number(reader, encoding->offset_size));
	if (encoding->version < 5)
		encoding->address_size = reader_u8(reader);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->split_id = reader_u64(reader);
	if (type == DW_UT_type || type == DW_UT_split_type)
		reader_take(reader, sizeof(uint64_t) + encoding->offset_size);
	return !reader->failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

struct dw_unit *dw_unit_create(struct dw_file *file, const struct dw_place *place)
{
	CLEANUP(dw_unit_destroyp) struct dw_unit *unit = xcalloc(1, sizeof(*unit));
	uint64_t start = place->starts[DW_INFO];
	struct reader section, record;

	unit->file = file;
	unit->place = *place;
	section = dw_unit_reader(unit, DW_INFO, 0);
	record = dw_read_record(&section, &unit->encoding.offset_size);
	unit->bytes = bytes_slice(section.bytes, start, section.offset - start);
	if (!read_header(unit, &record) ||
	    !dw_unit_read_entry(unit, unit->bytes.size - reader_left(&record), &unit->root)) {
		dw_file_report_damage(file, "a unit's header cannot be decoded");
		return NULL;
	}
	if (unit->root.fields[DW_SPLIT_ID].form)
		unit->split_id = unit->root.fields[DW_SPLIT_ID].number;
	return TAKE(unit);
}

void dw_unit_destroy(struct dw_unit *unit)
{
	if (!unit)
		return;
	dw_line_program_destroy(unit->line_program);
	vec_free(&unit->containers);
	vec_free(&unit->attributes);
	vec_free(&unit->layouts);
	free(unit);
}
