/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * A walk over every task in our PID namespace. It finds the targets that no hook has seen, and
 * takes the stacks of those that are waiting, without stopping or waking them.
 */
#include "core/capture.h"
#include "core/target.h"
#include "core/wait.h"

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	/* The field's width differs between kernels. */
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline void send_wait(struct task_struct *task, struct task_state *state)
{
	struct scratch *slot = scratch_at(cpu_seats[0].slots[SCRATCH_WALK]);
	uint32_t switches = switch_count(task);
	struct wait wait = state->wait;
	uint64_t now_ns = bpf_ktime_get_ns();
	bool is_runnable = !task->__state;

	if (!slot || is_on_cpu(task))
		return;
	/* A stack that was taken before the process was known to run Python is taken again. */
	bool is_retake =
		settings.python && has_user_stack(task, state) && learn_of_python(task, state);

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
	capture_user(slot, task, state, true);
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
}

/* A global function, so that the verifier does not check the walk once for each ring. */
__noinline int rings_are_filling(void)
{
	return bpf_ringbuf_query(&lifetime_ring, BPF_RB_AVAIL_DATA) >
		       settings.lifetime_ring_bytes / 2 ||
	       bpf_ringbuf_query(own_stack_ring(), BPF_RB_AVAIL_DATA) >
		       settings.stack_ring_bytes / 4;
}

SEC("iter.s/task")
int walk_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING)
		return 0;
	/* User space empties the rings, and walks again. */
	if (rings_are_filling()) {
		status.walk_was_cut = true;
		return 0;
	}
	struct task_state *state = target_state_of(task);

	if (status.walk_reconsiders) {
		const char *name = (const char *)BPF_CORE_READ(task, group_leader) +
				   bpf_core_field_offset(task->comm);

		state = reconsider(task, find_lineage(task), process_name_verdicts(task, name));
	}
	if (state && settings.off_cpu && status.recording)
		send_wait(task, state);
	return 0;
}
