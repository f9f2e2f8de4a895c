#include "object/symbol_table.h"

#include <sys/param.h>

#include "base/table.h"
#include "base/text.h"
#include "object/elf_records.h"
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

struct code_section {
	uint64_t start, end; /* both 0 if the section holds no code */
};

struct code_section_vec VEC_OF(struct code_section);

/* NASM's "function.label", an assembler's temporaries, and Arm's "$x" and "$d". */
static bool is_label(const char *name)
{
	return name[0] == '$' || strchr(name, '.');
}

static void add_symbol(struct symbol_table *table, const Elf64_Sym *entry, const char *name,
		       uint64_t relative_address, const struct code_section *section)
{
	unsigned int type = ELF64_ST_TYPE(entry->st_info), binding = ELF64_ST_BIND(entry->st_info);
	bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;

	if ((!is_code && type != STT_OBJECT) || relative_address < section->start ||
	    relative_address >= section->end)
		return;
	if (type == STT_NOTYPE && binding == STB_LOCAL && !entry->st_size && is_label(name))
		return;
	vec_push(&table->symbols,
		 (struct symbol){
			 .relative_address = relative_address,
			 .size_bytes =
				 MIN(entry->st_size ?: UINT64_MAX, section->end - relative_address),
			 .name = name,
			 .rank = RANK_CODE * is_code + RANK_EXPORTED * (binding != STB_LOCAL) +
				 RANK_STRONG * (binding == STB_GLOBAL),
			 .is_unsized = !entry->st_size,
		 });
}

static void add_symbols(struct symbol_table *table, const struct object *file,
			const struct object_section *symbols, const struct code_section_vec *code)
{
	struct reader reader = { .bytes = symbols->bytes };
	struct object_section names;

	if (!object_section_at(file, symbols->link, &names) || !names.bytes.size)
		return;
	/* Names are not read until they are wanted, as each is a cache miss. */
	const uint8_t *last_end = memrchr(names.bytes.data, '\0', names.bytes.size);
	size_t name_limit = last_end ? last_end - names.bytes.data : 0;

	while (reader_left(&reader)) {
		Elf64_Sym entry = elf_read_symbol(&reader, file->is_64_bit);

		if (entry.st_name && entry.st_name < name_limit && entry.st_shndx < code->count &&
		    code->items[entry.st_shndx].end)
			add_symbol(table, &entry, (const char *)names.bytes.data + entry.st_name,
				   entry.st_value - table->files.items[0]->base_virtual_address,
				   &code->items[entry.st_shndx]);
	}
}

static void add_file(struct symbol_table *table, struct object *file)
{
	CLEANUP(vec_free) struct code_section_vec code = { 0 };
	struct object_section section, full = { 0 }, dynamic = { 0 };
	uint64_t shift;

	vec_push(&table->files, object_ref(file));
	/* A debug file may have lost the program headers that addresses count from. */
	shift = file->base_virtual_address - table->files.items[0]->base_virtual_address;
	for (uint32_t i = 0; object_section_at(file, i, &section); i++) {
		struct code_section *range = vec_extend(&code, 1);

		if (section.is_executable) {
			range->start = section.relative_address + shift;
			range->end = range->start + section.memory_size;
		}
		if (section.type == SHT_SYMTAB)
			full = section;
		if (section.type == SHT_DYNSYM)
			dynamic = section;
	}
	table->has_local_symbols |= full.bytes.size > 0;
	add_symbols(table, file, &full, &code);
	add_symbols(table, file, &dynamic, &code);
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

/* Leaves one symbol an address, ends each unsized one at the next, and drops those that are labels.
 */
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
			if (is_better_alias(&symbols[next], &best))
				best = symbols[next];
		}
		if (previous && previous->is_unsized && holds(previous, best.relative_address))
			previous->size_bytes = best.relative_address - previous->relative_address;
		best.enclosing = innermost(symbols, kept - 1, best.relative_address);
		if ((best.rank & RANK_CODE) && !(best.is_unsized && best.enclosing != NO_INDEX))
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
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t relative_address)
{
	const struct symbol *symbols = table->symbols.items;
	uint32_t after = PARTITION_POINT(i, table->symbols.count,
					 symbols[i].relative_address <= relative_address);
	uint32_t index = innermost(symbols, after - 1, relative_address);

	return index == NO_INDEX || !*symbols[index].name ? NULL : &symbols[index];
}

uint64_t symbol_table_address_of(const struct symbol_table *table, const char *name)
{
	CLEANUP(symbol_table_deinit) struct symbol_table aliases = { 0 };

	vec_for_each(file, &table->files)
		add_file(&aliases, *file);
	vec_for_each(symbol, &aliases.symbols)
		if ((symbol->rank & RANK_CODE) && strcmp(symbol->name, name) == 0)
			return symbol->relative_address;
	return 0;
}
