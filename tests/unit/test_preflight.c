#include "support/test.h"

#include <linux/version.h>

#include "kernel/preflight.h"

TEST(kernels_lock_up_from_5_19_until_each_series_got_the_fix)
{
	assert_false(kernel_can_lock_up(KERNEL_VERSION(5, 18, 19)));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(5, 19, 0)));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 1, 35)));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 1, 36)));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 1, 255)));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 2, 0)));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 2, 16)));
	assert_true(kernel_can_lock_up(KERNEL_VERSION(6, 3, 9)));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 3, 10)));
	assert_false(kernel_can_lock_up(KERNEL_VERSION(6, 4, 0)));
}
