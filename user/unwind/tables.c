#include "unwind/tables.h"

#include "analysis/entry.h"
#include "analysis/prologue.h"
#include "object/debug_file.h"
#include "object/section_data.h"
#include "object/symbol_table.h"
#include "unwind/cfi_program.h"
#include "unwind/go_rule.h"

struct address_range {
	uint64_t start, end;
};

struct tables_view {
	struct code_view code; /* first, so that a callback can find the rest */
	struct unwind_tables *tables;
};

struct unwind_tables {
	const struct arch *arch;
	struct object *object;
	struct tables_view whole_view, bare_view;
	struct cfi_section eh_frame;

	bool has_read_sections;
	VEC(struct address_range) linkage_tables;
	bool is_go;
	struct go_table go;

	bool has_read_debug_frame;
	struct object *debug_file; /* held only if .debug_frame is there */
	struct section_data debug_frame_data;
	struct cfi_section debug_frame;

	bool has_sought_prologues, keeps_frame_pointers;

	bool has_read_symbols;
	struct symbol_table symbols;
};

static void read_sections(struct unwind_tables *tables)
{
	static const char *const linkage_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct object_section section;

	tables->has_read_sections = true;
	tables->is_go = go_table_init(&tables->go, tables->object);
	for (size_t i = 0; i < ARRAY_SIZE(linkage_names); i++)
		if (object_find_section(tables->object, linkage_names[i], &section))
			vec_push(&tables->linkage_tables,
				 (struct address_range){ section.relative_address,
							 section.relative_address +
								 section.bytes.size });
}

/* If the section cannot be had, the code is left to instruction analysis. */
static void read_debug_frame(struct unwind_tables *tables)
{
	static const char name[] = ".debug_frame";
	const struct object *holder = tables->object;

	tables->has_read_debug_frame = true;
	if (!section_data_exists(holder, name)) {
		CLEANUP(object_unrefp) struct object *found = NULL;

		error_destroy(debug_file_find(tables->object, NULL, &found));
		if (!found || !section_data_exists(found, name))
			return;
		holder = tables->debug_file = object_ref(found);
	}
	error_destroy(section_data_init(&tables->debug_frame_data, holder, name));
	tables->debug_frame =
		cfi_section_debug_frame(tables->object, tables->debug_frame_data.bytes);
}

static bool linkage_rule(const struct unwind_tables *tables, uint64_t address, struct rule *rule)
{
	vec_for_each(range, &tables->linkage_tables)
		if (tables->arch->plt_rule && range->start <= address && address < range->end)
			return tables->arch->plt_rule(&tables->bare_view.code, range->start,
						      address, rule);
	return false;
}

enum cfi_answer unwind_tables_rule(struct unwind_tables *tables, uint64_t address,
				   struct rule *rule)
{
	enum cfi_answer answer = cfi_rule_at(&tables->eh_frame, tables->arch, address, rule);

	if (answer == CFI_FOUND)
		return answer;
	if (!tables->has_read_sections)
		read_sections(tables);
	if (linkage_rule(tables, address, rule))
		return CFI_FOUND;
	/* Go's .debug_frame is made from the same table, less what it says of special functions. */
	if (tables->is_go)
		return go_rule_at(&tables->go, tables->arch, address, rule) ? CFI_FOUND : answer;
	if (!tables->has_read_debug_frame)
		read_debug_frame(tables);
	return cfi_rule_at(&tables->debug_frame, tables->arch, address, rule) ?: answer;
}

bool unwind_tables_function_at(struct unwind_tables *tables, uint64_t address,
			       struct cfi_function *function)
{
	return cfi_section_find(&tables->eh_frame, address, function) == CFI_FOUND;
}

static struct unwind_tables *tables_of(const struct code_view *view)
{
	return ((const struct tables_view *)view)->tables;
}

static const uint8_t *segment_bytes(const struct object_segment *segment, uint64_t address,
				    size_t *size)
{
	*size = segment->bytes.size - (address - segment->relative_address);
	return segment->bytes.data + (address - segment->relative_address);
}

static const uint8_t *view_bytes_at(const struct code_view *view, uint64_t address, size_t *size)
{
	const struct object_segment *segment = object_segment_at(tables_of(view)->object, address);

	return segment && segment->is_executable ? segment_bytes(segment, address, size) : NULL;
}

static const uint8_t *view_data_at(const struct code_view *view, uint64_t address, size_t *size)
{
	const struct object_segment *segment = object_segment_at(tables_of(view)->object, address);

	return segment && !segment->is_writable ? segment_bytes(segment, address, size) : NULL;
}

static bool view_table_rule(const struct code_view *view, uint64_t address, struct rule *rule)
{
	return unwind_tables_rule(tables_of(view), address, rule) == CFI_FOUND;
}

static bool view_function_bounds(const struct code_view *view, uint64_t address, uint64_t *start,
				 uint64_t *end)
{
	struct unwind_tables *tables = tables_of(view);

	if (!tables->has_read_symbols)
		error_destroy(symbol_table_init(&tables->symbols, tables->object, NULL));
	tables->has_read_symbols = true;

	const struct symbol *symbol = symbol_table_find(&tables->symbols, address);

	if (!symbol || symbol->is_unsized)
		return false;
	*start = symbol->relative_address;
	*end = *start + symbol->size_bytes;
	return true;
}

bool unwind_tables_at_entry(struct unwind_tables *tables, uint64_t address)
{
	const struct instruction_set *set = tables->arch->instructions;
	uint64_t entry = tables->object->entry_relative_address;

	return set && entry &&
	       analysis_precedes_first_call(set, &tables->bare_view.code, entry, address);
}

bool unwind_tables_keep_frame_pointers(struct unwind_tables *tables)
{
	const struct object *object = tables->object;

	for (size_t i = 0; !tables->has_sought_prologues && i < object->segment_count; i++)
		tables->keeps_frame_pointers |=
			object->segments[i].is_executable &&
			prologues_are_usual(tables->arch, &tables->bare_view.code,
					    object->segments[i].relative_address,
					    object->segments[i].bytes.size);
	tables->has_sought_prologues = true;
	return tables->keeps_frame_pointers;
}

const struct code_view *unwind_tables_code(struct unwind_tables *tables, bool with_tables)
{
	return with_tables ? &tables->whole_view.code : &tables->bare_view.code;
}

struct unwind_tables *unwind_tables_create(const struct arch *arch, struct object *object)
{
	struct unwind_tables *tables = xcalloc(1, sizeof(*tables));

	tables->arch = arch;
	tables->object = object;
	tables->eh_frame = cfi_section_eh_frame(object);
	tables->bare_view = (struct tables_view){
		.code = { .bytes_at = view_bytes_at,
			  .data_at = view_data_at,
			  .link_address = object->base_virtual_address },
		.tables = tables,
	};
	tables->whole_view = tables->bare_view;
	tables->whole_view.code.table_rule = view_table_rule;
	tables->whole_view.code.function_bounds = view_function_bounds;
	return tables;
}

size_t unwind_tables_size_bytes(const struct unwind_tables *tables)
{
	const struct section_data *data = &tables->debug_frame_data;

	return sizeof(*tables) + (data->allocation ? data->bytes.size : 0) +
	       tables->symbols.symbols.capacity * sizeof(struct symbol) +
	       (tables->eh_frame.index.capacity + tables->debug_frame.index.capacity) *
		       sizeof(struct cfi_index_entry);
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
	cfi_section_deinit(&tables->eh_frame);
	cfi_section_deinit(&tables->debug_frame);
	section_data_deinit(&tables->debug_frame_data);
	object_unref(tables->debug_file);
	vec_free(&tables->linkage_tables);
	symbol_table_deinit(&tables->symbols);
	free(tables);
}
