#include "symbol/dwarf/names.h"

#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/dwarf/lines.h"

enum {
	REFERENCE_LIMIT = 8,
	NESTING_LIMIT = 32,
	CONTAINERS_PER_STEP = 256,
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
	       tag == DW_TAG_enumeration_type;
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
		if (walk.layout.tag != DW_TAG_subprogram &&
		    (!walk.layout.has_children || !is_container(walk.layout.tag)))
			continue;
		vec_push(&unit->containers, (struct dw_container){ walk.offset, UINT64_MAX, open });
		vec_push(&depths, walk.depth);
		open = unit->containers.count - 1;
	}
}

/* The number of the last container that begins before an offset, or NO_INDEX. */
static uint32_t container_before(struct dw_unit *unit, uint64_t offset)
{
	if (!unit->containers.items)
		list_containers(unit);
	return PARTITION_POINT(i, unit->containers.count,
			       unit->containers.items[i].offset < offset) -
	       1;
}

static struct dw_reference find_container(struct dw_reference entry)
{
	struct dw_unit *unit = entry.unit;
	uint32_t index = container_before(unit, entry.offset);
	const struct dw_container *containers = unit->containers.items;

	while (index != NO_INDEX && containers[index].end_offset <= entry.offset &&
	       dw_file_spend(unit->file, 1))
		index = containers[index].parent;
	return index == NO_INDEX ? (struct dw_reference){ 0 }
				 : (struct dw_reference){ unit, containers[index].offset };
}

static uint32_t name_hash(struct dw_unit *unit, struct dw_container *container)
{
	struct dw_entry entry;

	if (!container->name_hash && dw_unit_read_entry(unit, container->offset, &entry)) {
		const char *name = dw_entry_string(&entry, DW_NAME) ?: "";

		container->name_hash = (hash_bytes(name, strlen(name)) + 2 * entry.tag) | 1;
	}
	return container->name_hash;
}

/*
 * Of the entries that stand beside a declaration and have its name, or like it none: adds their
 * linkage names to `symbols`, and returns how many come before it in the source.
 */
static size_t find_namesakes(const struct dw_declaration *declaration, struct string_vec *symbols)
{
	struct dw_unit *unit = declaration->first.unit;
	uint32_t index = container_before(unit, declaration->first.offset + 1);
	struct dw_container *all = unit->containers.items;
	size_t earlier = 0;

	if (index == NO_INDEX || all[index].offset != declaration->first.offset)
		return 0;
	uint32_t parent = all[index].parent, line = dw_find_declaration(declaration->first).line;
	uint32_t end = parent == NO_INDEX ? unit->containers.count
					  : container_before(unit, all[parent].end_offset) + 1;

	dw_file_spend(unit->file, (end - parent) / CONTAINERS_PER_STEP);
	for (uint32_t i = parent + 1; i < end && dw_file_spend(unit->file, 0); i++) {
		if (all[i].parent != parent || i == index ||
		    name_hash(unit, &all[i]) != name_hash(unit, &all[index]))
			continue;
		struct dw_declaration other =
			dw_find_declaration((struct dw_reference){ unit, all[i].offset });

		dw_file_spend(unit->file, 1);
		earlier += (COMPARE(other.line, line) ?: COMPARE(i, index)) < 0;
		if (symbols && other.mangled_name)
			vec_push(symbols, (char *)other.mangled_name);
	}
	return earlier;
}

/* What a header defines has other namesakes in each unit, and so would have many names. */
static bool is_in_cxx_source(const struct dw_declaration *declaration)
{
	const char *extension = declaration->file ? strrchr(declaration->file, '.') : NULL;

	return extension && (extension[1] == 'c' || extension[1] == 'C');
}

/* Nameless things are spelled much as the demangler spells them. */
static char *own_name(const struct dw_declaration *declaration, const char *member)
{
	bool is_lambda = !declaration->name && text_starts_with(member, "operator()");
	bool is_function = declaration->name && declaration->tag == DW_TAG_subprogram;
	size_t earlier = is_lambda || (is_function && is_in_cxx_source(declaration))
				 ? find_namesakes(declaration, NULL)
				 : 0;

	if (declaration->mangled_name)
		return symbol_function_name(declaration->mangled_name);
	if (declaration->name)
		return earlier ? xasprintf("%s#%zu", declaration->name, earlier + 1)
			       : xstrdup(declaration->name);
	if (declaration->tag == DW_TAG_namespace)
		return xstrdup("(anonymous namespace)");
	if (earlier)
		return xasprintf("{lambda#%zu}", earlier + 1);
	return xstrdup(is_lambda ? "{lambda}" : "{unnamed type}");
}

static char *qualified_name(const struct dw_declaration *declaration)
{
	struct dw_declaration outer = *declaration;
	char *name = own_name(declaration, "");

	for (int depth = 0; depth < NESTING_LIMIT && !outer.mangled_name; depth++) {
		outer = dw_find_declaration(find_container(outer.first));
		if (!outer.first.unit)
			break;
		AUTO_FREE char *inner = name;
		AUTO_FREE char *scope = own_name(&outer, inner);

		name = xasprintf("%s::%s", scope, inner);
	}
	return name;
}

static bool has_namespaces(const struct dw_unit *unit)
{
	uint64_t language = unit->root.fields[DW_LANGUAGE].number;

	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

char *dw_function_name(const struct dw_declaration *declaration, struct overloads *overloads)
{
	CLEANUP(vec_free) struct string_vec namesakes = { 0 };
	const char *own = declaration->name;

	if (!declaration->mangled_name && own && has_namespaces(declaration->first.unit))
		return qualified_name(declaration);
	if (!declaration->mangled_name)
		return own ? xstrdup(own) : NULL;
	/* Overloads that are always inlined have no symbols. */
	if (own && is_in_cxx_source(declaration))
		find_namesakes(declaration, &namesakes);
	AUTO_FREE char *name = overloads_name(overloads, declaration->mangled_name, &namesakes);
	/* Rust's older symbols tell closures apart only by a hash, which every build changes. */
	unsigned long closure = own && text_starts_with(own, "{closure#")
					? strtoul(own + strlen("{closure#"), NULL, 10)
					: 0;

	return closure && text_ends_with(name, "{{closure}}")
		       ? xasprintf("%s#%lu", name, closure + 1)
		       : TAKE(name);
}
