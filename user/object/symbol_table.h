/*
 * The functions that ELF symbol tables name: one symbol for each, chosen among its aliases in a way
 * that does not depend on their order. Labels inside a function are left out.
 */
#pragma once

#include "base/vec.h"
#include "object/object.h"

struct symbol {
	uint64_t relative_address; /* first, as the key for sorting */
	uint64_t size_bytes;	   /* if `is_unsized`, the room before the next symbol */
	const char *name;	   /* as stored: mangled, perhaps with "@VERSION" */
	uint32_t enclosing;	   /* private */
	uint8_t rank;		   /* private */
	bool is_unsized, is_weak;
};

struct symbol_vec VEC_OF(struct symbol);

/* Holds references to the files that its names point into. */
struct symbol_table {
	struct symbol_vec symbols; /* ascending */
	struct symbol_vec aliases; /* likewise: the names of code that were left out */
	VEC(struct object *) files;
	/* If not, an unsized symbol's room may well hold functions that have no symbol. */
	bool has_local_symbols;
};

/*
 * Reads the object's tables, those of `debug_file` (which may be NULL), and failing those its
 * MiniDebugInfo. The table is usable even after an error, which tells what it lacks.
 */
struct error *symbol_table_init(struct symbol_table *table, struct object *object,
				struct object *debug_file);
void symbol_table_deinit(struct symbol_table *table);

/* The innermost symbol that holds the address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t relative_address);
/* Any symbol that the object defines, code or data, by a search from end to end. */
bool object_find_symbol(const struct object *object, const char *name, struct symbol *out);
/* The address of a function by any of its aliases, spelled as stored; or 0. */
uint64_t symbol_table_address_of(const struct symbol_table *table, const char *name);
