/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Copying the current task's user stack, as global functions. The verifier checks such a function
 * once for each program, not once for each path that leads to it, which halves the time to start.
 */
#include "core/capture.h"
#include "core/cost.h"

/* A stack whose end is not known before the copy counts as shallow. */
__noinline int current_depth_index(struct task_state *state)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!state)
		return 0;
	uint64_t sp = user_stack_pointer(task);
	uint64_t top = has_user_stack(task, state) ? stack_top(task, sp) : 0;
	uint64_t depth = top ? (top - sp) / SHALLOW_STACK_BYTES : 0;
	uint32_t index = (depth >= 1) + (depth >= 4) + (depth >= 16);
	uint32_t guess_ns = FIRST_GUESS_NS << 2 * index;

	if (!state->depths[index].sample_cost_ns)
		state->depths[index] =
			(struct depth_class){ guess_ns, guess_ns, bpf_get_prandom_u32() };
	return index;
}

__noinline int copy_current_range(uint32_t slot_index, uint64_t from, uint64_t to,
				  uint32_t absence_limit)
{
	struct copier copier = { scratch_at(slot_index) };

	if (copier.scratch)
		copy_range_of(&copier, false, from, to, absence_limit);
	return 0;
}

__noinline int capture_current_attributes(uint32_t slot_index, struct task_state *state,
					  uint64_t thread_pointer)
{
	struct copier copier = { scratch_at(slot_index) };

	if (settings.reads_attributes && copier.scratch && state)
		capture_attributes_of(&copier, false, state, thread_pointer);
	return 0;
}

__noinline int capture_current_user(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);

	if (slot)
		capture_user_of(slot, bpf_get_current_task_btf(), false);
	return 0;
}
