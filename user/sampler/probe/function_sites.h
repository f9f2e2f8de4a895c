/*
 * Where to probe a function so as to time its calls. A return probe would replace the return
 * address on the stack, which breaks exceptions, moving stacks and unwinders; so the probes go on
 * the instructions that return instead.
 */
#pragma once

#include "abi/event.h"
#include "base/vec.h"
#include "object/object.h"

struct function_site {
	uint64_t relative_address;
	enum probe_role role;
};

struct function_sites {
	VEC(struct function_site) sites;
	bool is_go;
};

/* For each function of that name, mangled or not. `sites` starts zeroed; free its vector. */
struct error *function_sites_find(struct object *object, const char *name,
				  const struct string_vec *symbol_directories,
				  struct function_sites *sites);
