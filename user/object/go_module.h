/* Finding a Go program's function table, and the runtime's record of where its other parts lie. */
#pragma once

#include "object/go_table.h"

/* The table's bytes, up to the end of what holds it. False if there is none that we can read. */
bool go_module_find_table(const struct object *object, struct object_section *table,
			  enum go_table_version *version);
/* Sets the table's text and function data addresses from "moduledata". False if there is none. */
bool go_module_read(const struct object_section *section, struct go_table *table);
