/* The stubs through which code calls other libraries. They have no symbols of their own. */
#pragma once

#include "object/symbol_table.h"

struct plt_stub {
	uint64_t relative_address;
	uint64_t size_bytes;
	const char *target; /* the symbol that it jumps to, as stored */
};

/* Reads the stub's code for the slot that it jumps through, and its relocation for a name. */
bool plt_find_stub(const struct object *object, const struct symbol_table *symbols,
		   uint64_t relative_address, struct plt_stub *out);
