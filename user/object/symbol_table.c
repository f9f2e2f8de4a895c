#include "object/symbol_table.h"

#include <sys/param.h>

#include "base/table.h"
#include "base/text.h"
#include "object/section_data.h"

/* What makes one alias better than another, before its spelling. */
enum {
	RANK_STRONG = 1 << 0, /* counts only after leading underscores */
	RANK_EXPORTED = 1 << 1,
	RANK_CODE = 1 << 2, /* data among the code is kept only to end the symbol before it */
};

enum {
	NESTING_LIMIT = 16
};

/* NASM's "function.label", an assembler's temporaries, and Arm's "$x" and "$d". */
static bool is_label(const char *name)
{
	return name[0] == '$' || strchr(name, '.');
}

static void add_symbol(struct symbol_table *table, const struct object *file, struct bytes names,
		       Elf64_Sym entry)
{
	unsigned int type = ELF64_ST_TYPE(entry.st_info), binding = ELF64_ST_BIND(entry.st_info);
	bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
	/* Names are not read until they are wanted, as each is a cache miss. */
	const char *name = object_string(names, entry.st_name);

	if ((!is_code && type != STT_OBJECT) || !entry.st_name || entry.st_name >= names.size ||
	    entry.st_shndx >= file->sections.count)
		return;
	const struct object_section *section = &file->sections.items[entry.st_shndx];
	uint64_t offset = entry.st_value - file->base_virtual_address - section->relative_address;

	if (!section->is_executable || offset >= section->memory_size ||
	    (type == STT_NOTYPE && binding == STB_LOCAL && !entry.st_size && is_label(name)))
		return;
	vec_push(&table->symbols,
		 (struct symbol){
			 /* A debug file may have lost the segments that addresses count from. */
			 .relative_address =
				 entry.st_value - table->files.items[0]->base_virtual_address,
			 .size_bytes =
				 MIN(entry.st_size ?: UINT64_MAX, section->memory_size - offset),
			 .name = name,
			 .rank = RANK_CODE * is_code + RANK_EXPORTED * (binding != STB_LOCAL) +
				 RANK_STRONG * (binding == STB_GLOBAL),
			 .is_unsized = !entry.st_size,
			 .is_weak = binding == STB_WEAK,
		 });
}

static void add_file(struct symbol_table *table, struct object *file)
{
	vec_push(&table->files, object_ref(file));
	table->has_local_symbols |= file->symbols[SYMBOLS_FULL].count > 0;
	for (size_t kind = 0; kind < SYMBOLS_KIND_COUNT; kind++)
		for (size_t i = 0; i < file->symbols[kind].count; i++)
			add_symbol(table, file, file->symbols[kind].names,
				   file->symbols[kind].entries[i]);
}

static size_t leading_underscores(const char *name)
{
	/* The vDSO's own spelling keeps its functions apart from the C library's. */
	return text_starts_with(name, "__vdso_") ? 0 : strspn(name, "_");
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
	size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");

	return (COMPARE(!a_length, !b_length) ?: COMPARE(a->is_unsized, b->is_unsized)
			?: COMPARE(b->rank & ~RANK_STRONG, a->rank & ~RANK_STRONG)
			?: COMPARE(leading_underscores(a->name), leading_underscores(b->name))
			?: COMPARE(b->rank, a->rank)
			?: COMPARE(a_length, b_length)
			?: strcmp(a->name, b->name)) < 0;
}

static bool holds(const struct symbol *symbol, uint64_t relative_address)
{
	return relative_address - symbol->relative_address < symbol->size_bytes;
}

/* Symbol `index` if it holds the address, else the innermost around it that does, or NO_INDEX. */
static uint32_t innermost(const struct symbol *symbols, uint32_t index, uint64_t relative_address)
{
	for (int depth = 0; index != NO_INDEX && depth < NESTING_LIMIT; depth++) {
		if (holds(&symbols[index], relative_address))
			return index;
		index = symbols[index].enclosing;
	}
	return NO_INDEX;
}

/* Leaves one symbol an address, ends each unsized one at the next, and drops labels. */
static void settle(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	uint32_t kept = 0;

	for (size_t next = 0; next < table->symbols.count;) {
		struct symbol best = symbols[next++];
		struct symbol *previous = kept ? &symbols[kept - 1] : NULL;

		for (; next < table->symbols.count &&
		       symbols[next].relative_address == best.relative_address;
		     next++) {
			struct symbol other = symbols[next];

			if (is_better_alias(&other, &best)) {
				other = best;
				best = symbols[next];
			}
			if ((other.rank & RANK_CODE) && strcmp(other.name, best.name) != 0)
				vec_push(&table->aliases, other);
		}
		if (previous && previous->is_unsized && holds(previous, best.relative_address))
			previous->size_bytes = best.relative_address - previous->relative_address;
		best.enclosing = innermost(symbols, kept - 1, best.relative_address);
		if (!(best.rank & RANK_CODE))
			continue;
		if (best.is_unsized && best.enclosing != NO_INDEX)
			vec_push(&table->aliases, best);
		else
			symbols[kept++] = best;
	}
	table->symbols.count = kept;
}

struct error *symbol_table_init(struct symbol_table *table, struct object *object,
				struct object *debug_file)
{
	CLEANUP(object_unrefp) struct object *mini = NULL;
	struct error *error = NULL;

	*table = (struct symbol_table){ 0 };
	add_file(table, object);
	if (debug_file)
		add_file(table, debug_file);
	if (!table->has_local_symbols)
		error = mini_debug_info_open(object, &mini);
	if (mini)
		add_file(table, mini);
	sort_by_leading_u64(table->symbols.items, table->symbols.count, sizeof(struct symbol));
	settle(table);
	return error;
}

void symbol_table_deinit(struct symbol_table *table)
{
	vec_for_each(file, &table->files)
		object_unref(*file);
	vec_free(&table->files);
	vec_free(&table->symbols);
	vec_free(&table->aliases);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t relative_address)
{
	const struct symbol *symbols = table->symbols.items;
	uint32_t after = PARTITION_POINT(i, table->symbols.count,
					 symbols[i].relative_address <= relative_address);
	uint32_t index = innermost(symbols, after - 1, relative_address);

	return index == NO_INDEX || !*symbols[index].name ? NULL : &symbols[index];
}

bool object_find_symbol(const struct object *object, const char *name, struct symbol *out)
{
	/* The exported ones are fewer, and so go first. */
	for (size_t kind = SYMBOLS_KIND_COUNT; kind--;) {
		for (size_t i = 0; i < object->symbols[kind].count; i++) {
			Elf64_Sym entry = object->symbols[kind].entries[i];
			const char *found =
				object_string(object->symbols[kind].names, entry.st_name);

			if (entry.st_shndx == SHN_UNDEF || strcmp(found, name) != 0)
				continue;
			*out = (struct symbol){ entry.st_value - object->base_virtual_address,
						entry.st_size, found };
			return true;
		}
	}
	return false;
}

uint64_t symbol_table_address_of(const struct symbol_table *table, const char *name)
{
	vec_for_each(symbol, &table->symbols)
		if (strcmp(symbol->name, name) == 0)
			return symbol->relative_address;
	vec_for_each(symbol, &table->aliases)
		if (strcmp(symbol->name, name) == 0)
			return symbol->relative_address;
	return 0;
}
