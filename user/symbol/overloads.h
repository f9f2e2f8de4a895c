/*
 * Telling C++ overloads apart. A function has parameters in its name only if its file has another
 * of that name, sampled or not, so that the name is the same in every recording of the file.
 */
#pragma once

#include "object/symbol_table.h"

/* Set `symbols`, and zero the rest. */
struct overloads {
	const struct symbol_table *symbols;
	VEC(struct overload) sorted; /* filled in when first needed */
};

void overloads_deinit(struct overloads *overloads);
/*
 * As symbol_function_name(), with as much of the parameters as tells the function from others:
 * those of the table, and the symbols in `more`, which may be NULL.
 */
char *overloads_name(struct overloads *overloads, const char *symbol,
		     const struct string_vec *more);
