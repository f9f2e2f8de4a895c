#include "kernel/kernel_types.h"

#include <errno.h>

#include "base/table.h"

struct cutter {
	const struct btf *kernel;
	struct btf *subset;
	struct table names; /* the hashes of our own structs' and members' names */
	struct table copies;
};

struct copy {
	uint32_t kernel_id;
	int id;
};

/* Without the suffix that marks one variant of a type. */
static uint64_t name_hash(const struct btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf, offset), *variant = strstr(name, "___");

	return hash_bytes(name, variant ? (size_t)(variant - name) : strlen(name));
}

static bool is_used(const struct cutter *cutter, uint32_t name_offset)
{
	const char *name = btf__name_by_offset(cutter->kernel, name_offset);

	return table_find(&cutter->names, &(uint64_t){ hash_bytes(name, strlen(name)) });
}

static int copy_type(struct cutter *cutter, uint32_t kernel_id);

/* Only the members that we name, and the anonymous ones that they may lie in. */
static int copy_composite(struct cutter *cutter, const struct btf_type *type)
{
	const struct btf_member *members = btf_members(type);
	const char *name = btf__name_by_offset(cutter->kernel, type->name_off);
	AUTO_FREE int *member_ids = xcalloc(btf_vlen(type), sizeof(*member_ids));

	for (int i = 0; i < btf_vlen(type); i++)
		if (!members[i].name_off || is_used(cutter, members[i].name_off))
			member_ids[i] = copy_type(cutter, members[i].type);
	int id = btf_is_union(type) ? btf__add_union(cutter->subset, name, type->size)
				    : btf__add_struct(cutter->subset, name, type->size);

	for (int i = 0; i < btf_vlen(type); i++)
		if (member_ids[i] > 0)
			btf__add_field(cutter->subset,
				       btf__name_by_offset(cutter->kernel, members[i].name_off),
				       member_ids[i], btf_member_bit_offset(type, i),
				       btf_member_bitfield_size(type, i));
	return id;
}

static int copy_new_type(struct cutter *cutter, const struct btf_type *type)
{
	if (btf_is_composite(type))
		return copy_composite(cutter, type);
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(cutter, type->type);
	/* To a relocation, all pointers are alike. */
	if (btf_is_ptr(type))
		return btf__add_ptr(cutter->subset, 0);
	if (!btf_is_array(type))
		return btf__add_type(cutter->subset, cutter->kernel, type);
	int index_id = copy_type(cutter, btf_array(type)->index_type);
	int element_id = copy_type(cutter, btf_array(type)->type);

	return btf__add_array(cutter->subset, index_id, element_id, btf_array(type)->nelems);
}

static int copy_type(struct cutter *cutter, uint32_t kernel_id)
{
	const struct copy *known = table_find(&cutter->copies, &kernel_id);

	if (known)
		return known->id;
	int id = copy_new_type(cutter, btf__type_by_id(cutter->kernel, kernel_id));

	((struct copy *)table_add(&cutter->copies, &kernel_id, NULL))->id = id;
	return id;
}

static void cut(struct cutter *cutter, const struct btf *own)
{
	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);

		if (!btf_is_composite(type))
			continue;
		table_add(&cutter->names, &(uint64_t){ name_hash(own, type->name_off) }, NULL);
		for (int i = 0; i < btf_vlen(type); i++)
			table_add(&cutter->names,
				  &(uint64_t){ name_hash(own, btf_members(type)[i].name_off) },
				  NULL);
	}
	for (uint32_t id = 1, count = btf__type_cnt(cutter->kernel); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(cutter->kernel, id);

		if (btf_is_struct(type) && type->name_off && is_used(cutter, type->name_off))
			copy_type(cutter, id);
	}
}

struct error *kernel_types_read(struct btf **out)
{
	*out = btf__parse_raw(KERNEL_TYPES_PATH);
	return *out ? NULL : error_errno(errno, "cannot read the kernel's BTF");
}

struct error *kernel_types_subset(const struct btf *own, FILE *out)
{
	CLEANUP(btf__freep) struct btf *kernel = NULL;

	TRY(kernel_types_read(&kernel));
	CLEANUP(btf__freep) struct btf *subset = btf__new_empty();
	struct cutter cutter = { kernel, subset, TABLE_INIT(uint64_t, uint64_t),
				 TABLE_INIT(uint32_t, struct copy) };
	uint32_t size;

	if (!subset)
		return error_errno(errno, "cannot hold the kernel's types in memory");
	cut(&cutter, own);
	table_deinit(&cutter.names);
	table_deinit(&cutter.copies);
	const void *bytes = btf__raw_data(subset, &size);

	if (!bytes || !fwrite(bytes, size, 1, out) || fflush(out))
		return error_errno(errno, "cannot hold the kernel's types in memory");
	return NULL;
}
