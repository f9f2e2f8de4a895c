/* What the entries that describe a function say that it is called, and where it is declared. */
#pragma once

#include "symbol/dwarf/value.h"
#include "symbol/overloads.h"

/* Gathered from an entry, its abstract origin and its declaration. Strings may be NULL. */
struct dw_declaration {
	const char *name;	  /* unqualified */
	const char *mangled_name; /* the linkage name, if it is C++'s or Rust's */
	const char *file;
	uint32_t line;
	uint16_t tag;
	struct dw_reference first; /* the entry that stands among its namespaces and classes */
};

struct dw_declaration dw_find_declaration(struct dw_reference reference);
/* "space::type::name", told from its overloads, for the caller to free; or NULL. */
char *dw_function_name(const struct dw_declaration *declaration, struct overloads *overloads);
