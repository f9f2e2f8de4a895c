#include "kernel/features.h"

#include <linux/version.h>
#include <sys/utsname.h>

#include "base/vec.h"
#include "object/object.h"

/* Distributions hide the patch level from uname(), but not from the vDSO's note. */
uint32_t kernel_version(void)
{
	CLEANUP(object_unrefp) struct object *vdso = NULL;

	error_destroy(object_open_vdso(&vdso));
	struct reader version = { vdso ? object_find_note(vdso, "Linux", 0) : (struct bytes){ 0 } };

	if (version.bytes.size)
		return reader_u32(&version);
	struct utsname system;
	char *rest;

	uname(&system);
	uint32_t major = strtoul(system.release, &rest, 10);

	return major << 16 | strtoul(rest + 1, NULL, 10) << 8;
}

static bool has_constant(const struct btf *types, const char *enum_name, const char *name)
{
	int id = btf__find_by_name_kind(types, enum_name, BTF_KIND_ENUM);
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (strcmp(btf__name_by_offset(types, btf_enum(type)[i].name_off), name) == 0)
			return true;
	return false;
}

struct error *kernel_check_features(const struct btf *types)
{
	static const struct {
		const char *enum_name, *constant, *description;
	} needs[] = {
		{ "bpf_map_type", "BPF_MAP_TYPE_RINGBUF", "BPF ring buffers" },
		{ "bpf_map_type", "BPF_MAP_TYPE_TASK_STORAGE", "BPF task storage" },
		{ "bpf_func_id", "BPF_FUNC_task_pt_regs", "bpf_task_pt_regs" },
		{ "bpf_func_id", "BPF_FUNC_loop", "bpf_loop" },
		{ "bpf_func_id", "BPF_FUNC_copy_from_user_task", "bpf_copy_from_user_task" },
		{ "perf_event_read_format", "PERF_FORMAT_LOST", "PERF_FORMAT_LOST" },
	};
	CLEANUP(string_vec_free) struct string_vec lacking = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (!has_constant(types, needs[i].enum_name, needs[i].constant))
			vec_push(&lacking, xstrdup(needs[i].description));
	AUTO_FREE char *list = string_vec_join(&lacking, ", ");

	return lacking.count ? error_new("the kernel lacks what recording needs: %s", list) : NULL;
}

/*
 * With hardened usercopy, reading user memory from an interrupt can take a lock that the
 * interrupted code holds. "mm: Fix copy_from_user_nofault()" mended that in 6.1.36, 6.3.10 and 6.4.
 * An older kernel that can record has been given newer code, and perhaps the fault with it. The fix
 * came with the BPF of 6.4, as netfilter programs did.
 */
bool kernel_can_lock_up(uint32_t version, const struct btf *types)
{
	if (version < KERNEL_VERSION(5, 19, 0))
		return !has_constant(types, "bpf_prog_type", "BPF_PROG_TYPE_NETFILTER");
	return version < KERNEL_VERSION(6, 1, 36) ||
	       (version >= KERNEL_VERSION(6, 2, 0) && version < KERNEL_VERSION(6, 3, 10));
}
