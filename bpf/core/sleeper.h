/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Taking the stack of a task that is off its CPU, in a walk. An object includes this once. */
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

static __always_inline bool has_stalled(uint32_t pid)
{
	_Static_assert(WALK_STALL_LIMIT == 3, "each is looked at");
	return pid == status.stalled_pids[0] || pid == status.stalled_pids[1] ||
	       status.stalled_pids[2];
}

/* Reading can sleep for good. User space then gives up, and the next walk has a new slot. */
static __always_inline bool is_abandoned(const struct scratch *slot)
{
	return slot->index != *(volatile uint32_t *)&cpu_seats[0].slots[SCRATCH_WALK];
}

/* Inlined, its large frame would lie below a runtime's calls too, and all must fit in 512 bytes. */
static __noinline void capture_other_user(struct scratch *slot, struct task_struct *task)
{
	capture_user_of(slot, task, true);
}

static __always_inline void send_sleeper(struct scratch *slot, struct task_struct *task,
					 struct task_state *state)
{
	uint32_t switches = switch_count(task);
	struct wait wait = state->wait;
	uint64_t now_ns = bpf_ktime_get_ns();
	bool is_runnable = !task->__state;

	if (state->runtime.process.runtime != status.walk_runtime || is_on_cpu(task) ||
	    !wants_waits_of(state))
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
	status.walk_pid = state->pid;
	if (has_stalled(state->pid)) {
		slot->event.flags |= has_user_stack(task, state) ? CAPTURE_SKIPPED : 0;
	} else if (has_user_stack(task, state)) {
		capture_frames(slot, task, state, true);
		capture_other_user(slot, task);
	}
	/* If it ran meanwhile, the copy may be torn, and the switch hook has seen to it. */
	if (is_on_cpu(task) || switch_count(task) != switches || is_abandoned(slot))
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

/*
 * Sends the task's wait, if it is of this object's runtime and the collector lacks it. Returns what
 * the walk's program must: 1 to end the walk.
 */
static __always_inline int visit_sleeper(struct task_struct *task, struct task_state *state)
{
	struct scratch *slot = scratch_at(cpu_seats[0].slots[SCRATCH_WALK]);

	if (!slot)
		return 0;
	send_sleeper(slot, task, state);
	return is_abandoned(slot);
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
