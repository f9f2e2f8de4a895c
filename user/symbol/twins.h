/*
 * Twins are functions with the same code, which a linker has folded into one. Their symbols look
 * just like the aliases of one function, so they are told by the linker and by their spelling.
 */
#pragma once

#include "base/table.h"
#include "symbol/overloads.h"

/* Sets `names` to those of the functions at a symbol, its own first; or to none, if it has no twin.
 */
void twins_find(struct overloads *overloads, const struct symbol *symbol,
		struct string_table *names);
/* A name for code that may be any of them: "a (or b)", "a (or 2 others)". The caller frees it. */
char *twins_doubtful_name(const struct string_table *names);
