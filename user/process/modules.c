#include "process/modules.h"

/* Copies of a file at two paths stay apart, to keep their names. */
struct name_key {
	uint64_t path_hash, content_hash;
};

struct name {
	struct name_key key;
	uint32_t module;
};

void module_set_init(struct module_set *set)
{
	*set = (struct module_set){ .names = TABLE_INIT(struct name_key, struct name) };
	error_warn(object_open_vdso(&set->vdso));
}

struct module module_copy(const struct module *module)
{
	return (struct module){
		.serial = module->serial,
		.path = xstrdup(module->path),
		.build_id = module->build_id,
		.object = module->object ? object_ref(module->object) : NULL,
	};
}

void module_deinit(struct module *module)
{
	free(module->path);
	free(module->runtime_file);
	object_unrefp(&module->object);
	*module = (struct module){ 0 };
}

void module_set_deinit(struct module_set *set)
{
	vec_for_each(module, &set->modules)
		module_deinit(module);
	vec_free(&set->modules);
	vec_free(&set->free_numbers);
	table_deinit(&set->names);
	object_unrefp(&set->vdso);
}

static uint64_t identify(const struct object *object, bool stays_apart)
{
	return stays_apart ? object->serial
			   : object->content_hash ?: hash_bytes(object->build_id.bytes, object->build_id.size);
}

uint32_t module_set_add(struct module_set *set, const char *path, struct object *object,
			bool stays_apart)
{
	struct name_key key = { hash_bytes(path, strlen(path)),
				object ? identify(object, stays_apart) : 0 };
	bool is_new;
	struct name *name = table_add(&set->names, &key, &is_new);

	if (!is_new)
		return name->module;
	if (set->free_numbers.count)
		name->module = set->free_numbers.items[--set->free_numbers.count];
	else
		name->module = vec_extend(&set->modules, 1) - set->modules.items;
	set->modules.items[name->module] = module_copy(
		&(struct module){ ++set->last_serial, (char *)path,
				  object ? object->build_id : (struct build_id){ 0 }, object });
	return name->module;
}

uint32_t module_set_of_memory(struct module_set *set, const struct mapping *mapping)
{
	if (strcmp(mapping->path, "[vdso]") != 0)
		return NO_INDEX;
	return module_set_add(set, mapping->path, set->vdso, false);
}

struct code_region module_set_region(struct module_set *set, const struct mapping *mapping,
				     uint32_t module)
{
	struct code_region region = { mapping->start, mapping->end, .module = module,
				      .is_generated = module == NO_INDEX,
				      .is_shared = mapping_is_shared_memory(mapping) };
	uint64_t relative_address = mapping->file_offset;

	if (region.is_generated)
		return region;
	region.object = set->modules.items[module].object;
	if (region.object &&
	    !object_mapping_address(region.object, mapping->file_offset,
				    mapping->end - mapping->start, &relative_address)) {
		region.module = module_set_add(set, region.object->path, NULL, false);
		region.object = NULL;
	}
	region.bias = mapping->start - relative_address;
	return region;
}

void module_set_sweep(struct module_set *set, struct unwinder *unwinder)
{
	vec_for_each(module, &set->modules)
		module->is_marked |= module->pins > 0;
	for (uint32_t row = set->names.count; row-- > 0;) {
		const struct name *name = table_row(&set->names, row);

		if (!set->modules.items[name->module].is_marked)
			table_remove(&set->names, row);
	}
	vec_for_each(module, &set->modules) {
		if (module->serial && !module->is_marked) {
			if (module->object)
				unwinder_forget(unwinder, module->object);
			module_deinit(module);
			vec_push(&set->free_numbers, module - set->modules.items);
		}
		module->is_marked = false;
	}
}
