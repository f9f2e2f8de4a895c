/* Finds the function, and the calls inlined into it, that hold each of a unit's addresses. */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/overloads.h"

/* A function, or one call inlined into another scope. Strings are kept by the context. */
struct dw_scope {
	const char *function; /* NULL if unknown */
	const char *file;
	uint32_t function_line;
	uint32_t parent;	 /* NO_INDEX for the function that the machine runs */
	struct dw_position call; /* in the parent */
};

struct dw_scope_vec VEC_OF(struct dw_scope);

struct dw_finding {
	uint32_t scope;	    /* the innermost, or NO_INDEX */
	const char *callee; /* what a call that ends at the address names, or NULL */
};

/*
 * Walks the unit once. Appends the scopes that hold any of the ascending addresses to `scopes`, and
 * sets `found[i]` for `addresses[i]`.
 */
void dw_unit_find_scopes(struct dw_unit *unit, struct overloads *overloads,
			 const uint64_t *addresses, size_t count, struct dw_scope_vec *scopes,
			 struct dw_finding *found);
