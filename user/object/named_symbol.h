/* Looking up one symbol by its name, whether it is code or data. */
#pragma once

#include "object/symbol_table.h"

/* Searches the object's own tables, from end to end. The result borrows the object's bytes. */
bool object_find_symbol(const struct object *object, const char *name, struct symbol *out);
