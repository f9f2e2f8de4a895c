/* The function that holds an address as the linker saw it, before any debug information. */
#pragma once

#include "object/symbol_table.h"
#include "unwind/function_bounds.h"

struct machine_function {
	uint64_t relative_address;
	uint64_t size_bytes;
	const char *symbol; /* as stored; NULL if only the bounds are known */
	bool is_stub;	    /* a PLT entry that leads to `symbol` */
};

/* False if nothing is sure to hold the address. */
bool machine_function_find(const struct object *object, const struct symbol_table *symbols,
			   struct function_bounds *bounds, uint64_t relative_address,
			   struct machine_function *out);
