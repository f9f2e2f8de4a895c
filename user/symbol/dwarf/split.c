#include "symbol/dwarf/split.h"

#include "object/debug_file.h"
#include "symbol/dwarf/value.h"

enum {
	INDEX_HEADER_BYTES = 16
};

/* A package's ".debug_cu_index": a hash table of ids and rows, then each row's section offsets. */
struct package_index {
	struct bytes bytes;
	uint32_t version, column_count, row_count, slot_count;
};

static uint32_t find_row(struct dw_file *package, const struct package_index *index, uint64_t id)
{
	uint64_t mask = index->slot_count - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;

	for (uint32_t i = 0; i < index->slot_count && dw_file_spend(package, 1); i++) {
		struct reader ids = reader_at(index->bytes, INDEX_HEADER_BYTES + 8 * slot);
		struct reader rows = reader_at(
			index->bytes, INDEX_HEADER_BYTES + 8ULL * index->slot_count + 4 * slot);
		uint32_t row = reader_u32(&rows);

		if (!row || reader_u64(&ids) == id)
			return row;
		slot = (slot + stride) & mask;
	}
	return 0;
}

static bool find_in_package(struct dw_file *package, uint64_t id, struct dw_place *place)
{
	struct package_index index = { dw_file_section(package, DW_CU_INDEX) };
	struct reader columns = { .bytes = index.bytes }, offsets;
	uint32_t row;

	index.version = reader_u32(&columns);
	index.column_count = reader_u32(&columns);
	index.row_count = reader_u32(&columns);
	index.slot_count = reader_u32(&columns);
	row = find_row(package, &index, id);
	if (!row || row > index.row_count || index.column_count > DW_SECT_RNGLISTS)
		return false;
	reader_take(&columns, 12ULL * index.slot_count);
	offsets = columns;
	reader_take(&offsets, 4ULL * index.column_count * row);
	for (uint32_t i = 0; i < index.column_count; i++) {
		uint32_t column = reader_u32(&columns), offset = reader_u32(&offsets);

		if (column == DW_SECT_INFO)
			place->starts[DW_INFO] = offset;
		else if (column == DW_SECT_ABBREV)
			place->starts[DW_ABBREV] = offset;
		else if (column == DW_SECT_STR_OFFSETS)
			place->starts[DW_STR_OFFSETS] = offset;
		else if (column == DW_SECT_RNGLISTS && index.version >= 5)
			place->starts[DW_RNGLISTS] = offset;
	}
	return !offsets.failed;
}

static struct dw_unit *create_if_matching(struct dw_file *file, const struct dw_place *place)
{
	CLEANUP(dw_unit_destroyp) struct dw_unit *unit = dw_unit_create(file, place);

	return unit && unit->split_id == place->skeleton->split_id ? TAKE(unit) : NULL;
}

static struct dw_unit *create_from_package(struct dw_split_finder *finder, struct dw_unit *skeleton)
{
	struct dw_context *context = skeleton->file->context;
	CLEANUP(object_unrefp) struct object *found = NULL;
	struct dw_place place = { .skeleton = skeleton };

	if (!finder->has_sought_package)
		error_keep_first(
			&context->error,
			debug_file_find_package(finder->object, finder->directories, &found));
	finder->has_sought_package = true;
	if (found)
		finder->package = dw_file_create(context, found, true);
	if (!finder->package || !find_in_package(finder->package, skeleton->split_id, &place))
		return NULL;
	return create_if_matching(finder->package, &place);
}

static struct error *create_from_file(struct dw_split_finder *finder, struct dw_unit *skeleton,
				      struct dw_unit **out)
{
	const char *directory = dw_entry_string(&skeleton->root, DW_DIRECTORY);
	const char *name = dw_entry_string(&skeleton->root, DW_SPLIT_NAME) ?: "";
	AUTO_FREE char *path =
		*name == '/' || !directory ? xstrdup(name) : xasprintf("%s/%s", directory, name);
	CLEANUP(object_unrefp) struct object *found = NULL;

	TRY(debug_file_find_split(finder->object, path, finder->directories, &found));
	if (!finder->latest || strcmp(finder->latest->object->path, found->path) != 0) {
		dw_file_destroy(finder->latest);
		finder->latest = dw_file_create(skeleton->file->context, found, true);
	}
	dw_file_list_units(finder->latest);
	vec_for_each(slot, &finder->latest->units) {
		struct dw_place place = { .starts[DW_INFO] = slot->offset, .skeleton = skeleton };

		*out = create_if_matching(finder->latest, &place);
		if (*out)
			return NULL;
	}
	return error_new("%s belongs to another build", found->path);
}

struct dw_unit *dw_split_unit_create(struct dw_split_finder *finder, struct dw_unit *skeleton)
{
	struct dw_unit *unit = create_from_package(finder, skeleton);

	if (!unit)
		error_keep_first(&skeleton->file->context->error,
				 create_from_file(finder, skeleton, &unit));
	return unit;
}

void dw_split_finder_deinit(struct dw_split_finder *finder)
{
	dw_file_destroy(TAKE(finder->package));
	dw_file_destroy(TAKE(finder->latest));
}
