#include "symbol/dwarf/source_map.h"

#include <sys/param.h>

#include "symbol/dwarf/ranges.h"
#include "symbol/dwarf/scopes.h"
#include "symbol/dwarf/split.h"

enum {
	STEPS_PER_ADDRESS = 1024,
	BASE_STEPS = 1 << 22,
	/* Pages of a mapped file count as our memory until they are given back. */
	RELEASE_INTERVAL_BYTES = 4 << 20,
};

struct site {
	uint32_t unit; /* NO_INDEX if it has none, or once it is resolved */
	uint32_t next; /* the next site in the same unit */
	struct dw_finding found;
	struct dw_position position;
};

struct source_map {
	struct dw_context context;
	struct dw_file *file, *supplement;
	struct dw_split_finder split_finder;
	struct overloads *overloads;
	size_t count;
	uint64_t *addresses; /* virtual */
	struct site *sites;
	uint32_t *first_sites; /* of each unit */
	struct dw_scope_vec scopes;
	uint64_t unreleased_bytes;
};

static uint64_t code_start_address(const struct object *file)
{
	uint64_t start = UINT64_MAX;

	vec_for_each(section, &file->sections)
		if (section->is_executable)
			start = MIN(start, section->relative_address + file->base_virtual_address);
	return start;
}

/* Of the units that compiled one inline function, the linker keeps the first one's copy. */
static void assign_range(struct source_map *map, uint32_t unit, struct dw_range range)
{
	dw_for_each_in_range(i, map->addresses, map->count, range) {
		if (!dw_file_spend(map->file, 1))
			return;
		map->sites[i].unit = MIN(map->sites[i].unit, unit);
	}
}

static void read_address_table(struct source_map *map, bool *is_listed)
{
	struct reader section = { .bytes = dw_file_section(map->file, DW_ARANGES) };

	while (reader_left(&section)) {
		uint8_t offset_size, address_size;
		struct reader set = dw_read_record(&section, &offset_size);
		uint16_t version = reader_u16(&set);
		uint32_t unit = dw_file_unit_number(map->file, dw_read_number(&set, offset_size));

		address_size = reader_u8(&set);
		if (version != 2 || unit == NO_INDEX || (address_size != 4 && address_size != 8))
			continue;
		/* Pairs are aligned to their own size, counting the length before the record. */
		reader_take(&set, -(set.offset + (offset_size == 8 ? 12 : 4)) % (2 * address_size));
		while (reader_left(&set)) {
			uint64_t start = dw_read_number(&set, address_size);
			uint64_t size_bytes = dw_read_number(&set, address_size);

			if (dw_is_live_address(map->file, start))
				assign_range(map, unit,
					     (struct dw_range){ start, start + size_bytes });
		}
		is_listed[unit] = !set.failed;
	}
}

static struct dw_unit *open_unit(struct source_map *map, uint32_t number)
{
	struct dw_place place = { .starts[DW_INFO] = map->file->units.items[number].offset };

	return dw_unit_create(map->file, &place);
}

/* clang writes no ".debug_aranges", so that a program may have it for some units only. */
static void assign_units(struct source_map *map)
{
	size_t unit_count = map->file->units.count;
	AUTO_FREE bool *is_listed = xcalloc(unit_count, sizeof(*is_listed));
	CLEANUP(vec_free) struct dw_range_vec ranges = { 0 };

	read_address_table(map, is_listed);
	for (uint32_t number = 0; number < unit_count; number++) {
		CLEANUP(dw_unit_destroyp)
		struct dw_unit *unit = is_listed[number] ? NULL : open_unit(map, number);

		map->first_sites[number] = NO_INDEX;
		if (!unit)
			continue;
		dw_entry_ranges(&unit->root, &ranges);
		vec_for_each(range, &ranges)
			assign_range(map, number, *range);
	}
	for (size_t i = map->count; i--;) {
		struct site *site = &map->sites[i];

		if (site->unit == NO_INDEX)
			continue;
		site->next = map->first_sites[site->unit];
		map->first_sites[site->unit] = i;
	}
}

struct source_map *source_map_create(const struct naming_files *files,
				     const struct string_vec *directories,
				     struct overloads *overloads,
				     const uint64_t *relative_addresses, size_t count)
{
	struct object *debug = section_data_exists(files->object, ".debug_info")
				       ? files->object
				       : files->debug_file;
	struct source_map *map;

	if (!debug || !section_data_exists(debug, ".debug_info"))
		return NULL;
	map = xcalloc(1, sizeof(*map));
	map->context.steps_left = BASE_STEPS + STEPS_PER_ADDRESS * count;
	map->context.code_start_address = code_start_address(debug);
	map->file = dw_file_create(&map->context, debug, false);
	if (files->supplement)
		map->supplement = dw_file_create(&map->context, files->supplement, false);
	map->file->supplement = map->supplement;
	map->split_finder = (struct dw_split_finder){ files->object, directories };
	map->overloads = overloads;
	map->count = count;
	map->addresses = xcalloc(count, sizeof(*map->addresses));
	map->sites = xcalloc(count, sizeof(*map->sites));
	for (size_t i = 0; i < count; i++) {
		map->addresses[i] = relative_addresses[i] + files->object->base_virtual_address;
		map->sites[i] = (struct site){ NO_INDEX, NO_INDEX, { NO_INDEX } };
	}
	dw_file_list_units(map->file);
	map->first_sites = xcalloc(map->file->units.count, sizeof(*map->first_sites));
	assign_units(map);
	return map;
}

struct error *source_map_destroy(struct source_map *map)
{
	struct error *error;

	if (!map)
		return NULL;
	error = map->context.error;
	dw_split_finder_deinit(&map->split_finder);
	dw_file_destroy(map->file);
	dw_file_destroy(map->supplement);
	string_table_deinit(&map->context.strings);
	vec_free(&map->scopes);
	free(map->addresses);
	free(map->sites);
	free(map->first_sites);
	free(map);
	return error;
}

static void limit_memory(struct source_map *map, const struct dw_unit *unit)
{
	map->unreleased_bytes += unit->bytes.size;
	if (map->unreleased_bytes < RELEASE_INTERVAL_BYTES)
		return;
	object_release_pages(unit->file->object);
	map->unreleased_bytes = 0;
}

static void resolve_unit(struct source_map *map, uint32_t number)
{
	CLEANUP(vec_free) struct u64_vec addresses = { 0 };
	CLEANUP(dw_unit_destroyp) struct dw_unit *unit = open_unit(map, number);
	CLEANUP(dw_unit_destroyp) struct dw_unit *split = NULL;
	AUTO_FREE struct dw_position *positions = NULL;
	AUTO_FREE struct dw_finding *found = NULL;
	uint32_t first = map->first_sites[number];

	for (uint32_t i = first; i != NO_INDEX; i = map->sites[i].next) {
		vec_push(&addresses, map->addresses[i]);
		map->sites[i].unit = NO_INDEX;
	}
	if (!unit)
		return;
	if (unit->root.fields[DW_SPLIT_NAME].form)
		split = dw_split_unit_create(&map->split_finder, unit);
	positions = xcalloc(addresses.count, sizeof(*positions));
	found = xcalloc(addresses.count, sizeof(*found));
	dw_unit_find_lines(unit, addresses.items, addresses.count, positions);
	dw_unit_find_scopes(split ?: unit, map->overloads, addresses.items, addresses.count,
			    &map->scopes, found);
	for (uint32_t i = first, own = 0; i != NO_INDEX; i = map->sites[i].next, own++) {
		map->sites[i].position = positions[own];
		map->sites[i].found = found[own];
	}
	limit_memory(map, split ?: unit);
}

size_t source_map_frames(struct source_map *map, size_t index,
			 struct dw_frame frames[SOURCE_MAP_FRAME_LIMIT])
{
	const struct site *site = &map->sites[index];
	struct dw_position position;
	size_t count = 0;

	if (site->unit != NO_INDEX)
		resolve_unit(map, site->unit);
	position = site->position;
	for (uint32_t i = site->found.scope; i != NO_INDEX && count < SOURCE_MAP_FRAME_LIMIT;) {
		const struct dw_scope *scope = &map->scopes.items[i];

		/* Without the inlined function's name, its line would be taken for the caller's. */
		if (scope->function || scope->parent == NO_INDEX)
			frames[count++] = (struct dw_frame){ scope->function, scope->file,
							     scope->function_line, position };
		position = scope->call;
		i = scope->parent;
	}
	if (!count && position.file)
		frames[count++] = (struct dw_frame){ .position = position };
	return count;
}

const char *source_map_callee(const struct source_map *map, size_t index)
{
	return map->sites[index].found.callee;
}
