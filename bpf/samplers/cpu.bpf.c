/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The program that each CPU's clock runs, and the weight that it gives each sample. */
#include "core/cost.h"
#include "core/wait.h"

enum {
	NEW_CODE_WAKEUP_GAP_NS = 10 * NS_PER_MS,
};

struct runtime_table on_sample_runtimes SEC(".maps");

static uint64_t last_new_code_wakeup_ns CORE_VARIABLE;

/*
 * Code that was mapped since the last sample may be in a file that can be opened only while the
 * process lives. Programs that have run before most likely map the files that we already hold.
 */
static __always_inline bool has_new_code(struct task_struct *task, struct task_state *state,
					 uint64_t now_ns)
{
	uint64_t pages = task->mm ? task->mm->exec_vm : 0;

	if (!pages || pages == state->executable_pages)
		return false;
	if (!state->has_new_executable && now_ns - last_new_code_wakeup_ns < NEW_CODE_WAKEUP_GAP_NS)
		return false;
	state->executable_pages = pages;
	last_new_code_wakeup_ns = now_ns;
	return true;
}

/*
 * A timer that comes late skips ticks, and tells nobody. They were this thread's if it has not left
 * its CPU, unless a hypervisor took the CPU away; the kernel's account will show which.
 */
static __always_inline uint64_t count_ticks(struct task_state *state, bool is_unbroken,
					    uint64_t now_ns, uint64_t period_ns)
{
	uint64_t ticks = is_unbroken ? (now_ns - state->tick_ns) / period_ns ?: 1 : 1;

	state->tick_ns = is_unbroken ? at_most(state->tick_ns + ticks * period_ns, now_ns) : now_ns;
	return ticks;
}

/*
 * From the moment that a thread is woken to preempt this one, the scheduler charges the time to the
 * newcomer, though this one runs on to the end of its system call or interrupt. Only a tick of the
 * scheduler in between gives some of it back.
 */
static __always_inline bool is_being_preempted(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) && bpf_core_field_exists(struct cfs_rq, rq) &&
	       task->se.cfs_rq->rq->clock_update_flags & RQCF_REQ_SKIP;
}

/*
 * Returns true, with the event begun, if this tick is to have a stack. It is a global function so
 * that the verifier checks the capture once, and not for each way through here.
 */
__noinline int begin_sample(struct task_state *state, struct depth_class *depth, uint64_t now_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *slot = scratch_for(SCRATCH_SAMPLE);

	if (!state || !depth || !slot)
		return false;
	if (state->wait.begin_ns)
		end_missed_wait(task, state, now_ns);
	bool is_unbroken = state->tick_ns && state->switches == switch_count(task);
	uint64_t period_ns = clock_period_ns(status.interval_ns);
	uint64_t ticks = count_ticks(state, is_unbroken, now_ns, period_ns);
	uint64_t stride = ((uint64_t)depth->sample_cost_ns * SAMPLE_COST_DIVISOR / period_ns + 1)
			  << pressure_shift();

	state->switches = switch_count(task);
	if (ticks < stride) {
		uint64_t turn = depth->turn + (ticks << 32) / stride;

		depth->turn = turn;
		if (!(turn >> 32))
			return false;
	}
	uint64_t weight_ns = (ticks < stride ? stride : ticks) * period_ns;
	uint64_t sure_ns = is_being_preempted(task) ? 0 : weight_ns / ticks;

	begin_capture(slot, EVENT_SAMPLE, state, now_ns);
	fill_usage(&slot->event.usage, task);
	slot->event.flags = is_unbroken ? CAPTURE_UNBROKEN : 0;
	slot->event.sample =
		(struct cpu_sample){ state->wait, weight_ns, weight_ns - sure_ns, state->lost_ns };
	return true;
}

SEC("perf_event")
int on_sample(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);

	if (!state)
		return 0;
	uint64_t now_ns = bpf_ktime_get_ns();
	struct depth_class *depth = current_depth(state);
	struct scratch *slot =
		begin_sample(state, depth, now_ns) ? scratch_for(SCRATCH_SAMPLE) : NULL;

	if (!slot)
		return 0;
	if (settings.kernel_stacks && interrupts_kernel(context))
		capture_own_kernel(slot, context);
	capture_user(context, &on_sample_runtimes, slot, task, state);
	if (send_capture(slot, PRIORITY_SAMPLE, has_new_code(task, state, now_ns))) {
		state->lost_ns = 0;
	} else {
		uint64_t lost_ns = slot->event.sample.weight_ns - slot->event.sample.doubtful_ns;

		state->lost_ns += lost_ns;
		__sync_fetch_and_add(&status.lost_sample_ns, lost_ns);
		count_loss(&status.lost_samples, state->tid);
	}
	learn_cost(&depth->sample_cost_ns, bpf_ktime_get_ns() - now_ns);
	return 0;
}
