/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Copying the current task's user stack, as global functions. The verifier checks such a function
 * once for each program, not once for each path that leads to it, which halves the time to start.
 */
#include "core/capture.h"

__noinline int copy_current_range(uint32_t slot_index, uint64_t from, uint64_t to,
				  uint32_t absence_limit)
{
	struct copier copier = { scratch_at(slot_index) };

	if (copier.scratch)
		copy_range_of(&copier, false, from, to, absence_limit);
	return 0;
}

__noinline int capture_current_user(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);

	if (slot)
		capture_user_of(slot, bpf_get_current_task_btf(), false);
	return 0;
}

__noinline int capture_current_python(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	if (slot && state)
		capture_python_of(slot, task, state, false);
	return 0;
}
