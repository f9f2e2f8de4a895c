/* Finds the function, and the calls inlined into it, that hold each of a unit's addresses. */
#pragma once

#include "object/symbol_table.h"
#include "symbol/dwarf/lines.h"

/* A function, or one call inlined into another scope. Strings are kept by the context. */
struct dw_scope {
	const char *function; /* NULL if unknown */
	const char *file;
	uint32_t function_line;
	uint32_t parent;	 /* NO_INDEX for the function that the machine runs */
	struct dw_position call; /* in the parent */
};

struct dw_scope_vec VEC_OF(struct dw_scope);

/*
 * Walks the unit once. Appends the scopes that hold any of the ascending addresses to `scopes`, and
 * sets `innermost[i]` to the number of the one for `addresses[i]`, or to NO_INDEX.
 */
void dw_unit_find_scopes(struct dw_unit *unit, const struct symbol_table *symbols,
			 const uint64_t *addresses, size_t count, struct dw_scope_vec *scopes,
			 uint32_t *innermost);
