#include "symbol/dwarf/file.h"

#include "symbol/dwarf/unit.h"

enum {
	/* Real files take about one step a byte, and only in the units that are read. */
	STEPS_PER_BYTE = 32
};

static const char *const section_names[DW_SECTION_COUNT] = {
	[DW_INFO] = ".debug_info",
	[DW_ABBREV] = ".debug_abbrev",
	[DW_ADDR] = ".debug_addr",
	[DW_ARANGES] = ".debug_aranges",
	[DW_CU_INDEX] = ".debug_cu_index",
	[DW_LINE] = ".debug_line",
	[DW_LINE_STR] = ".debug_line_str",
	[DW_RANGES] = ".debug_ranges",
	[DW_RNGLISTS] = ".debug_rnglists",
	[DW_STR] = ".debug_str",
	[DW_STR_OFFSETS] = ".debug_str_offsets",
};

struct dw_file *dw_file_create(struct dw_context *context, struct object *object, bool is_split)
{
	struct dw_file *file = xcalloc(1, sizeof(*file));

	*file = (struct dw_file){ context, object_ref(object), is_split };
	return file;
}

void dw_file_destroy(struct dw_file *file)
{
	if (!file)
		return;
	vec_for_each(slot, &file->units)
		dw_unit_destroy(slot->unit);
	vec_free(&file->units);
	for (size_t i = 0; i < DW_SECTION_COUNT; i++)
		section_data_deinit(&file->sections[i]);
	object_unref(file->object);
	free(file);
}

static void load_section(struct dw_file *file, enum dw_section section)
{
	AUTO_FREE char *name = xasprintf("%s%s", section_names[section],
					 file->is_split && section != DW_CU_INDEX ? ".dwo" : "");
	struct section_data *data = &file->sections[section];

	error_keep_first(&file->context->error, section_data_init(data, file->object, name));
	file->context->steps_left += STEPS_PER_BYTE * data->bytes.size;
	file->is_loaded[section] = true;
}

struct bytes dw_file_section(struct dw_file *file, enum dw_section section)
{
	if (!file->is_loaded[section])
		load_section(file, section);
	return file->sections[section].bytes;
}

struct reader dw_read_record(struct reader *section, uint8_t *offset_size)
{
	uint64_t length = reader_u32(section);
	struct reader record = { 0 };

	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = reader_u64(section);
	record.bytes = reader_take(section, length);
	record.failed = section->failed;
	return record;
}

void dw_file_list_units(struct dw_file *file)
{
	struct reader reader = { .bytes = dw_file_section(file, DW_INFO) };
	uint8_t offset_size;

	if (file->units.items)
		return;
	vec_reserve(&file->units, 1);
	while (reader_left(&reader)) {
		uint64_t offset = reader.offset;

		if (dw_read_record(&reader, &offset_size).bytes.size)
			vec_push(&file->units, (struct dw_unit_slot){ offset });
	}
	if (reader.failed)
		dw_file_report_damage(file, "a unit is cut short");
}

uint32_t dw_file_unit_number(struct dw_file *file, uint64_t offset)
{
	dw_file_list_units(file);
	return PARTITION_POINT(i, file->units.count, file->units.items[i].offset <= offset) - 1;
}

struct dw_unit *dw_file_unit_at(struct dw_file *file, uint64_t offset)
{
	uint32_t number = dw_file_unit_number(file, offset);
	struct dw_unit_slot *slot;

	if (number == NO_INDEX)
		return NULL;
	slot = &file->units.items[number];
	if (!slot->unit)
		slot->unit =
			dw_unit_create(file, &(struct dw_place){ .starts[DW_INFO] = slot->offset });
	return slot->unit;
}

void dw_file_report_damage(struct dw_file *file, const char *what)
{
	if (!file->context->error)
		file->context->error =
			error_new("the DWARF in %s is damaged: %s", file->object->path, what);
}
