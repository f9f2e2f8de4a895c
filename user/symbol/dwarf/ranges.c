#include "symbol/dwarf/ranges.h"

#include "symbol/dwarf/value.h"

struct range_list {
	struct dw_unit *unit;
	struct reader reader;
	uint64_t base;
	bool is_base_discarded;
	struct dw_range_vec *ranges;
};

static void add(struct range_list *list, uint64_t start, uint64_t end)
{
	if (start < end && !list->reader.failed && dw_is_live_address(list->unit->file, start))
		vec_push(list->ranges, (struct dw_range){ start, end });
}

static void add_from_base(struct range_list *list, uint64_t start, uint64_t end)
{
	if (!list->is_base_discarded)
		add(list, list->base + start, list->base + end);
}

static void set_base(struct range_list *list, uint64_t base)
{
	list->base = base;
	/* In DWARF 4, a base of 0 is also the way back to absolute addresses. */
	list->is_base_discarded = !dw_is_live_address(list->unit->file, base) &&
				  (base || list->unit->encoding.version >= 5);
}

static uint64_t read_address(struct range_list *list)
{
	return dw_read_number(&list->reader, list->unit->encoding.address_size);
}

static uint64_t read_indexed_address(struct range_list *list)
{
	return dw_indexed_address(list->unit, reader_uleb128(&list->reader));
}

/* These two read one item, and return whether another follows. */
static bool read_version_4(struct range_list *list)
{
	uint64_t start = read_address(list), end = read_address(list);

	if (start == (list->unit->encoding.address_size == 8 ? UINT64_MAX : UINT32_MAX))
		set_base(list, end);
	else
		add_from_base(list, start, end);
	return start || end;
}

static bool read_version_5(struct range_list *list)
{
	struct reader *reader = &list->reader;
	uint8_t kind = reader_u8(reader);
	uint64_t start;

	switch (kind) {
	case DW_RLE_base_addressx:
		set_base(list, read_indexed_address(list));
		return true;
	case DW_RLE_base_address:
		set_base(list, read_address(list));
		return true;
	case DW_RLE_offset_pair:
		start = reader_uleb128(reader);
		add_from_base(list, start, reader_uleb128(reader));
		return true;
	case DW_RLE_startx_endx:
		start = read_indexed_address(list);
		add(list, start, read_indexed_address(list));
		return true;
	case DW_RLE_start_end:
		start = read_address(list);
		add(list, start, read_address(list));
		return true;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		start = kind == DW_RLE_start_length ? read_address(list)
						    : read_indexed_address(list);
		add(list, start, start + reader_uleb128(reader));
		return true;
	default:
		return false;
	}
}

static struct reader find_list(struct dw_unit *unit, struct dw_value value)
{
	const struct dw_unit *skeleton = unit->place.skeleton;
	uint8_t size = unit->encoding.offset_size;
	struct reader offsets;
	uint64_t base;

	if (unit->encoding.version < 5 && skeleton)
		return dw_unit_reader(skeleton, DW_RANGES,
				      skeleton->root.fields[DW_RANGES_BASE].number + value.number);
	if (unit->encoding.version < 5)
		return dw_unit_reader(unit, DW_RANGES, value.number);
	if (value.form != DW_FORM_rnglistx)
		return dw_unit_reader(unit, DW_RNGLISTS, value.number);
	/* A split unit's offsets simply follow their header. */
	base = skeleton ? 2U * size + 4 : unit->root.fields[DW_RNGLISTS_BASE].number;
	offsets = dw_unit_reader(unit, DW_RNGLISTS, base + value.number * size);
	value.number = dw_read_number(&offsets, size);
	return offsets.failed ? offsets : dw_unit_reader(unit, DW_RNGLISTS, base + value.number);
}

void dw_entry_ranges(const struct dw_entry *entry, struct dw_range_vec *ranges)
{
	struct range_list list = { entry->unit, .ranges = ranges };
	bool (*read_item)(struct range_list *) =
		entry->unit->encoding.version < 5 ? read_version_4 : read_version_5;
	uint64_t start, end;

	ranges->count = 0;
	if (entry->fields[DW_RANGE_LIST].form) {
		dw_entry_address(&dw_linked_unit(entry->unit)->root, DW_LOW_PC, &list.base);
		list.reader = find_list(entry->unit, entry->fields[DW_RANGE_LIST]);
		while (read_item(&list) && dw_file_spend(entry->unit->file, 1)) {
		}
		if (list.reader.failed)
			dw_file_report_damage(entry->unit->file, "a range list is cut short");
	} else if (dw_entry_address(entry, DW_LOW_PC, &start)) {
		if (!dw_entry_address(entry, DW_HIGH_PC, &end))
			end = start + entry->fields[DW_HIGH_PC].number;
		add(&list, start, end);
	}
}
