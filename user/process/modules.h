/*
 * The files that processes have mapped. Each is opened once, when it is first mapped, and is shared
 * by all who map it. The set owns the modules and holds a reference to each one's object.
 */
#pragma once

#include "base/table.h"
#include "process/mapping.h"
#include "unwind/unwind.h"

struct module {
	uint64_t serial; /* never reused, unlike the module's number; 0 in a free slot */
	char *path;
	struct build_id build_id;
	struct object *object; /* NULL if the file could not be read */
	bool is_marked;
};

/* A copy that has its own path and reference. */
struct module module_copy(const struct module *module);
void module_deinit(struct module *module);

struct module_set {
	VEC(struct module) modules; /* by number */
	struct u32_vec free_numbers;
	struct table names; /* the ways in which each module has been identified */
	uint64_t last_serial;
	struct object *vdso;
	bool ran_out_of_descriptors; /* and said so */
};

void module_set_init(struct module_set *set);
void module_set_deinit(struct module_set *set);

/* The region that a mapping makes. Its `module` is NO_INDEX for generated code. */
struct code_region module_set_map(struct module_set *set, const struct mapping *mapping,
				  const struct mapper *mapper);

/* Releases each module that is not marked, with its cached rules, and clears the marks. */
void module_set_sweep(struct module_set *set, struct unwinder *unwinder);
