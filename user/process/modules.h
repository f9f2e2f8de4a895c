/*
 * The files that processes have mapped. Copies of one file at one path, as containers of one image
 * have them, are one module. The set owns the modules and a reference to each one's object.
 */
#pragma once

#include "abi/attributes.h"
#include "base/table.h"
#include "process/mapping.h"
#include "unwind/unwind.h"

struct module {
	uint64_t serial; /* never reused, unlike the module's number; 0 in a free slot */
	char *path;
	struct build_id build_id;
	struct object *object; /* NULL if the file could not be read */

	/* The rest is in the set only. */
	struct runtime_file *runtime_file; /* owned; NULL unless the file holds a runtime */
	struct attribute_sources attributes;
	uint32_t pins; /* while it has any, it stays */
	bool is_marked;
};

/* A copy that has its own path and reference. */
struct module module_copy(const struct module *module);
void module_deinit(struct module *module);

struct module_set {
	VEC(struct module) modules; /* by number */
	struct u32_vec free_numbers;
	struct table names; /* of the modules, by path and content */
	uint64_t last_serial;
	struct object *vdso;
};

void module_set_init(struct module_set *set);
void module_set_deinit(struct module_set *set);

/*
 * The number of the module for an object, or with NULL for a file that cannot be read. It may have
 * an equal object that came earlier, unless this one `stays_apart`.
 */
uint32_t module_set_add(struct module_set *set, const char *path, struct object *object,
			bool stays_apart);
/* For a mapping that has no file: the vDSO's module, or NO_INDEX for generated code. */
uint32_t module_set_of_memory(struct module_set *set, const struct mapping *mapping);
/* The region that a mapping of this module makes, or of generated code if that is NO_INDEX. */
struct code_region module_set_region(struct module_set *set, const struct mapping *mapping,
				     uint32_t module);

/* Releases each module that is neither marked nor pinned, and clears the marks. */
void module_set_sweep(struct module_set *set, struct unwinder *unwinder);
