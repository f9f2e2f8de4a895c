/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The program that each CPU's sampling event runs. */
#include "core/capture.h"
#include "samplers/wait.h"

enum {
	NEW_CODE_WAKEUP_GAP_NS = 10 * NS_PER_MS,
	ARM64_EXCEPTION_LEVEL = 0xc,
};

static uint64_t last_new_code_wakeup_ns;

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

/* The context begins with the interrupted registers. */
static __always_inline bool interrupts_kernel(const void *context)
{
	if (is_x86())
		return (int64_t)((const struct pt_regs___x86 *)context)->ip < 0;
	return ((const struct pt_regs___arm64 *)context)->pstate & ARM64_EXCEPTION_LEVEL;
}

/* It is rare, and out of line it leaves the rest enough registers. */
__noinline int end_own_missed_wait(struct task_state *state, uint64_t now_ns)
{
	if (state)
		end_missed_wait(bpf_get_current_task_btf(), state, now_ns);
	return 0;
}

SEC("perf_event")
int on_sample(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);

	if (!state)
		return 0;
	struct scratch *slot = scratch_for(SCRATCH_SAMPLE);
	uint64_t now_ns = bpf_ktime_get_ns();

	if (!slot)
		return 0;
	if (state->wait.begin_ns)
		end_own_missed_wait(state, now_ns);
	begin_capture(slot, EVENT_SAMPLE, state, now_ns);
	fill_usage(&slot->event.usage, task);
	slot->event.wait = state->wait;
	if (settings.kernel_stacks && interrupts_kernel(context))
		capture_own_kernel(slot, context);
	capture_user_in_hook(context, &sample_python, slot, task, state);
	if (!send_capture(slot, PRIORITY_SAMPLE, has_new_code(task, state, now_ns)))
		count_loss(&status.lost_samples, state->tid);
	return 0;
}
