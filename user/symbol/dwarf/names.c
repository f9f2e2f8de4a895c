#include "symbol/dwarf/names.h"

#include "symbol/demangle.h"
#include "symbol/dwarf/lines.h"

enum {
	REFERENCE_LIMIT = 8,
	NESTING_LIMIT = 32,
};

static void gather(struct dw_declaration *declaration, const struct dw_entry *entry)
{
	const struct dw_value *fields = entry->fields;
	const char *linkage_name = dw_entry_string(entry, DW_LINKAGE_NAME);

	if (!declaration->name)
		declaration->name = dw_entry_string(entry, DW_NAME);
	if (!declaration->mangled_name && linkage_name && symbol_is_mangled(linkage_name))
		declaration->mangled_name = linkage_name;
	if (!declaration->file && fields[DW_DECL_FILE].form)
		declaration->file = dw_unit_file_path(entry->unit, fields[DW_DECL_FILE].number);
	if (!declaration->line)
		declaration->line = fields[DW_DECL_LINE].number;
	declaration->tag = entry->tag;
	declaration->first = (struct dw_reference){ entry->unit, entry->offset };
}

struct dw_declaration dw_find_declaration(struct dw_reference reference)
{
	struct dw_declaration declaration = { 0 };
	struct dw_entry entry;

	for (int i = 0; i < REFERENCE_LIMIT && reference.unit &&
			dw_unit_read_entry(reference.unit, reference.offset, &entry);
	     i++) {
		gather(&declaration, &entry);
		reference = dw_entry_reference(
			&entry, entry.fields[DW_ORIGIN].form ? DW_ORIGIN : DW_SPECIFICATION);
	}
	return declaration;
}

static bool is_container(uint16_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

/* Entries do not point at their parents, so finding one takes a walk of the whole unit. */
static void list_containers(struct dw_unit *unit)
{
	CLEANUP(vec_free) struct u32_vec depths = { 0 }; /* of the containers that are open */
	struct dw_walk walk = dw_walk_begin(unit);
	uint32_t open = NO_INDEX;

	vec_reserve(&unit->containers, 1);
	while (dw_walk_next(&walk)) {
		for (; depths.count && *vec_last(&depths) >= walk.depth; depths.count--) {
			unit->containers.items[open].end_offset = walk.offset;
			open = unit->containers.items[open].parent;
		}
		if (!walk.layout.has_children || !is_container(walk.layout.tag))
			continue;
		vec_push(&unit->containers, (struct dw_container){ walk.offset, UINT64_MAX, open });
		vec_push(&depths, walk.depth);
		open = unit->containers.count - 1;
	}
}

static struct dw_reference find_container(struct dw_reference entry)
{
	struct dw_unit *unit = entry.unit;
	const struct dw_container *containers;
	uint32_t index;

	if (!unit->containers.items)
		list_containers(unit);
	containers = unit->containers.items;
	index = PARTITION_POINT(i, unit->containers.count, containers[i].offset < entry.offset) - 1;
	while (index != NO_INDEX && containers[index].end_offset <= entry.offset &&
	       dw_file_spend(unit->file, 1))
		index = containers[index].parent;
	return index == NO_INDEX ? (struct dw_reference){ 0 }
				 : (struct dw_reference){ unit, containers[index].offset };
}

/* Nameless things are spelled much as the demangler spells them. */
static const char *own_name(const struct dw_declaration *declaration, const char *member)
{
	if (declaration->name)
		return declaration->name;
	if (declaration->tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return strncmp(member, "operator()", strlen("operator()")) == 0 ? "{lambda}"
									: "{unnamed type}";
}

char *dw_qualified_name(const struct dw_declaration *declaration)
{
	struct dw_declaration outer = *declaration;
	char *name = xstrdup(own_name(declaration, ""));

	for (int depth = 0; depth < NESTING_LIMIT && !outer.mangled_name; depth++) {
		AUTO_FREE char *function = NULL;
		AUTO_FREE char *inner = NULL;

		outer = dw_find_declaration(find_container(outer.first));
		if (!outer.first.unit)
			break;
		if (outer.mangled_name)
			function = symbol_function_name(outer.mangled_name);
		inner = name;
		name = xasprintf("%s::%s", function ?: own_name(&outer, inner), inner);
	}
	return name;
}
