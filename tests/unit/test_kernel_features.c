#include "support/test.h"

#include <linux/version.h>

#include "kernel/features.h"
#include "kernel/kernel_types.h"

TEST(kernels_lock_up_from_5_19_until_each_series_got_the_fix)
{
	assert_true(kernel_can_lock_up(KERNEL_VERSION(5, 19, 0), NULL));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 1, 35), NULL));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 1, 36), NULL));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 1, 255), NULL));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 2, 0), NULL));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 2, 16), NULL));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 3, 9), NULL));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 3, 10), NULL));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 4, 0), NULL));
}

static struct btf *types_of_5_15(void)
{
	struct btf *types = btf__new_empty();

	btf__add_enum(types, "bpf_map_type", sizeof(int));
	btf__add_enum_value(types, "BPF_MAP_TYPE_RINGBUF", 27);
	btf__add_enum_value(types, "BPF_MAP_TYPE_TASK_STORAGE", 29);
	btf__add_enum(types, "bpf_func_id", sizeof(int));
	btf__add_enum_value(types, "BPF_FUNC_task_pt_regs", 175);
	return types;
}

TEST(a_true_5_15_is_told_what_it_lacks)
{
	CLEANUP(btf__freep) struct btf *types = types_of_5_15();

	assert_fails_with(kernel_check_features(types),
			  "needs: bpf_loop, bpf_copy_from_user_task, PERF_FORMAT_LOST");
}

TEST(the_kernel_that_runs_the_tests_has_every_feature)
{
	CLEANUP(btf__freep) struct btf *types = NULL;

	assert_ok(kernel_types_read(&types));
	assert_ok(kernel_check_features(types));
}

TEST(a_vendors_5_14_is_safe_once_it_has_the_bpf_of_6_4)
{
	CLEANUP(btf__freep) struct btf *types = types_of_5_15();

	assert_true(kernel_can_lock_up(KERNEL_VERSION(5, 14, 0), types));
	btf__add_enum(types, "bpf_prog_type", sizeof(int));
	btf__add_enum_value(types, "BPF_PROG_TYPE_NETFILTER", 32);
	assert_false(kernel_can_lock_up(KERNEL_VERSION(5, 14, 0), types));
}
