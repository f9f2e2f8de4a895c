/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Taking the stack of a task that is off its CPU, in a walk. One file of an object includes this.
 */
#pragma once

#include "core/capture.h"
#include "core/wait.h"

/*
 * The includer defines this, to append the blocks of its runtime's frames. `is_other` is a
 * constant: true in the walk, and false where the task is the current one.
 */
static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other);

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	/* The field's width differs between kernels. */
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* Sends the task's wait, if it is of this object's runtime and the collector lacks it. */
static __always_inline void visit_sleeper(struct task_struct *task, struct task_state *state)
{
	struct scratch *slot = scratch_at(cpu_seats[0].slots[SCRATCH_WALK]);
	uint32_t switches = switch_count(task);
	struct wait wait = state->wait;
	uint64_t now_ns = bpf_ktime_get_ns();
	bool is_runnable = !task->__state;

	if (!slot || state->runtime.process.runtime != status.walk_runtime || is_on_cpu(task))
		return;
	/* A stack that was taken before the runtime was known is taken again. */
	bool is_retake = state->runtime.is_new;

	if (!is_retake && wait.begin_ns && wait.begin_ns == state->sent_wait_ns)
		return;
	if (!is_retake && wait.begin_ns && now_ns - wait.begin_ns < status.youngest_wait_ns) {
		status.waits_pending = true;
		return;
	}
	if (!wait.begin_ns)
		wait = (struct wait){ 0, now_ns, is_runnable ? now_ns : 0,
				      wait_reason_of(task, is_runnable), true };
	begin_capture(slot, EVENT_WAIT_BEGIN, state, now_ns);
	fill_usage(&slot->event.usage, task);
	slot->event.wait = wait;
	if (settings.kernel_stacks)
		capture_other_kernel(slot, task);
	if (has_user_stack(task, state)) {
		capture_frames(slot, task, state, true);
		capture_user_of(slot, task, true);
	}
	/* If it ran meanwhile, the copy may be torn, and the switch hook has seen to it. */
	if (is_on_cpu(task) || switch_count(task) != switches)
		return;
	if (!send_capture(slot, PRIORITY_WAIT, false)) {
		status.walk_was_cut = true;
		return;
	}
	/* The walk itself can be preempted. Then what it sent is stale, and must be replaced. */
	if (switch_count(task) != switches) {
		state->sent_wait_ns = 0;
		status.waits_pending = true;
		return;
	}
	if (wait.was_underway) {
		state->wait = wait;
		state->departure_cpu_ns = slot->event.usage.thread_cpu_ns;
	}
	state->sent_wait_ns = wait.begin_ns;
	state->runtime.is_new = false;
}

/* A global function, so that the verifier does not check the walk once for each ring. */
__noinline int rings_are_filling(void)
{
	return bpf_ringbuf_query(&lifetime_ring, BPF_RB_AVAIL_DATA) >
		       settings.lifetime_ring_bytes / 2 ||
	       bpf_ringbuf_query(own_stack_ring(), BPF_RB_AVAIL_DATA) >
		       settings.stack_ring_bytes / 4;
}

static __always_inline bool can_visit(struct task_struct *task)
{
	if (task->flags & PF_EXITING)
		return false;
	if (!rings_are_filling())
		return true;
	/* User space empties the rings, and walks again. */
	status.walk_was_cut = true;
	return false;
}
