#include "process/modules.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "object/debug_file.h"
#include "process/mapped_file.h"

enum name_kind {
	NAMED_BY_BUILD_ID,
	NAMED_BY_INODE,
	NAMED_AS_UNREADABLE
};

/* One way to identify a module. Copies of a file at two paths stay apart, to keep their names. */
struct name_key {
	uint64_t path_hash;
	uint64_t identity_hash;
	uint64_t kind;
};

struct name {
	struct name_key key;
	uint32_t module;
};

struct opening {
	struct module_set *set;
	const struct mapping *mapping;
	const struct mapper *mapper;
	const char *path;
	uint32_t module;
	bool is_not_elf;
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

static struct name_key name_of(const char *path, enum name_kind kind, const void *identity,
			       size_t size)
{
	return (struct name_key){ hash_bytes(path, strlen(path)), hash_bytes(identity, size),
				  kind };
}

static struct name_key build_id_name(const char *path, enum name_kind kind,
				     const struct build_id *id)
{
	return name_of(path, kind, id->bytes, id->size);
}

static uint32_t find(const struct module_set *set, struct name_key key)
{
	const struct name *name = table_find(&set->names, &key);

	return name ? name->module : NO_INDEX;
}

static uint32_t remember(struct module_set *set, struct name_key key, uint32_t module)
{
	((struct name *)table_add(&set->names, &key, NULL))->module = module;
	return module;
}

/* The module of this name; a new one, sharing `object`, if there is none. */
static uint32_t intern(struct module_set *set, struct name_key key, const char *path,
		       const struct build_id *build_id, struct object *object)
{
	uint32_t number = find(set, key);

	if (number != NO_INDEX)
		return number;
	if (set->free_numbers.count)
		number = set->free_numbers.items[--set->free_numbers.count];
	else
		number = vec_extend(&set->modules, 1) - set->modules.items;
	set->modules.items[number] = module_copy(
		&(struct module){ ++set->last_serial, (char *)path, *build_id, object });
	return remember(set, key, number);
}

static bool starts_like_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static struct object *read_object(struct opening *opening, int path_fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", path_fd);
	/* Without O_NONBLOCK, a lease on the file would hold up the recording. */
	AUTO_CLOSE int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct object *object = NULL;

	if (fd < 0)
		return NULL;
	if (starts_like_elf(fd))
		error_destroy(object_open(fd, opening->path, &object));
	else
		opening->is_not_elf = true;
	if (object && task_has_own_root(opening->mapper->tid)) {
		AUTO_CLOSE int root_fd = open_task_root(opening->mapper->tid);

		if (root_fd >= 0)
			debug_files_attach(object, root_fd);
	}
	return object;
}

static bool try_file(void *context, int path_fd, const struct stat *status)
{
	struct opening *opening = context;
	struct module_set *set = opening->set;
	uint64_t inode[] = { status->st_dev, status->st_ino, status->st_size,
			     status->st_mtim.tv_sec, status->st_mtim.tv_nsec };
	struct name_key key = name_of(opening->path, NAMED_BY_INODE, inode, sizeof(inode));
	uint32_t number = find(set, key);

	if (number == NO_INDEX) {
		CLEANUP(object_unrefp) struct object *object = read_object(opening, path_fd);

		if (!object)
			return opening->is_not_elf;
		const struct build_id *id = &object->build_id;
		struct name_key best =
			id->size ? build_id_name(opening->path, NAMED_BY_BUILD_ID, id) : key;

		number = remember(set, key, intern(set, best, opening->path, id, object));
	}
	opening->module = number;
	return true;
}

static bool is_anonymous(const char *path)
{
	return path[0] != '/' || strcmp(path, "//anon") == 0 ||
	       text_starts_with(path, "/dev/zero") || text_starts_with(path, "/anon_hugepage") ||
	       text_starts_with(path, "/SYSV");
}

static uint32_t unreadable_module(struct module_set *set, const char *path,
				  const struct build_id *build_id)
{
	return intern(set, build_id_name(path, NAMED_AS_UNREADABLE, build_id), path, build_id,
		      NULL);
}

static uint32_t vdso_module(struct module_set *set, const struct mapping *mapping)
{
	/* A 32-bit process has another vDSO than ours. */
	if (!set->vdso || mapping->end <= UINT32_MAX)
		return unreadable_module(set, mapping->path, &(struct build_id){ 0 });
	return intern(set, build_id_name(mapping->path, NAMED_BY_BUILD_ID, &set->vdso->build_id),
		      mapping->path, &set->vdso->build_id, set->vdso);
}

static uint32_t file_module(struct module_set *set, const struct mapping *mapping,
			    const struct mapper *mapper, const char *path)
{
	struct opening opening = { set, mapping, mapper, path, NO_INDEX, false };

	if (mapped_file_search(mapping, mapper, try_file, &opening))
		return opening.module;
	if (errno == EMFILE && !set->ran_out_of_descriptors) {
		set->ran_out_of_descriptors = true;
		error_warn(error_errno(errno, "stacks will break in %s and other files", path));
	}
	return unreadable_module(set, path, &(struct build_id){ 0 });
}

struct code_region module_set_map(struct module_set *set, const struct mapping *mapping,
				  const struct mapper *mapper)
{
	struct code_region region = { mapping->start, mapping->end, .module = NO_INDEX };
	AUTO_FREE char *path = path_without_deleted(mapping->path);

	if (strcmp(path, "[vdso]") == 0)
		region.module = vdso_module(set, mapping);
	else if (!is_anonymous(path))
		region.module = file_module(set, mapping, mapper, path);
	region.is_generated = region.module == NO_INDEX;
	if (region.is_generated)
		return region;

	uint64_t relative_address = mapping->file_offset;

	region.object = set->modules.items[region.module].object;
	if (region.object &&
	    !object_mapping_address(region.object, mapping->file_offset,
				    mapping->end - mapping->start, &relative_address)) {
		region.module = unreadable_module(set, path, &region.object->build_id);
		region.object = NULL;
	}
	region.bias = mapping->start - relative_address;
	return region;
}

void module_set_sweep(struct module_set *set, struct unwinder *unwinder)
{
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
