/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Sampling perf events. A program's cookie is the number of its event.
 *
 * A software event, such as a page fault, calls on_event() for each hit.
 *
 * A counter calls on_overflow() from its interrupt, which on x86 is an NMI. If such handlers take
 * more than 2.5 us on average, the kernel lowers the machine's highest sample rate for good. So
 * this one only notes what will be gone afterwards, and has perf wake its reader. To do that, perf
 * raises an ordinary interrupt, which comes before the thread runs on, and in which on_irq_work()
 * copies the stack.
 */
#include "samplers/thinning.h"

enum {
	/* Later than this, a thread whose pc has moved is no longer where it was interrupted. */
	IRQ_WORK_DELAY_LIMIT_NS = NS_PER_MS / 10,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SAMPLED_EVENT_LIMIT);
	__type(key, uint32_t);
	__type(value, struct event_tally);
} event_tallies SEC(".maps");

/* Counters that overflow in one interrupt share its stack. */
struct overflow {
	struct event header;
	uint64_t is_pending;
	uint64_t task, pc, user_pc;
	uint64_t weights[SAMPLED_EVENT_LIMIT];
	int64_t kernel_bytes;
	uint64_t kernel_stack[KERNEL_FRAME_LIMIT];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct overflow);
} overflows SEC(".maps");

/* on_event() is of the clock's type, and the kernel never lets two such interrupt each other. */
extern struct runtime_table on_sample_runtimes SEC(".maps");
struct runtime_table on_irq_work_runtimes SEC(".maps");

/* It is a global function, so that the verifier checks it once. */
__noinline int send_count(uint32_t slot_index, uint32_t number, uint64_t weight)
{
	struct scratch *slot = weight ? scratch_at(slot_index) : NULL;
	uint32_t key = number;
	struct event_tally *tally = bpf_map_lookup_elem(&event_tallies, &key);

	if (!slot || !tally)
		return 0;
	slot->event.count = (struct count_sample){ weight, number };
	if (!send_capture(slot, PRIORITY_COUNT, false)) {
		tally->lost += weight;
		count_loss(&status.lost_events, slot->event.header.tid);
	}
	note_capture(&tally->thinning, slot->event.header.time_ns);
	return 0;
}

SEC("perf_event")
int on_event(void *context)
{
	uint32_t number = bpf_get_attach_cookie(context);
	struct event_tally *tally = bpf_map_lookup_elem(&event_tallies, &number);
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);

	if (!tally)
		return 0;
	tally->seen++;
	if (!state)
		return 0;
	uint64_t now_ns = bpf_ktime_get_ns();
	uint64_t weight = draw_weight(&tally->thinning, now_ns, status.interval_ns);
	struct scratch *slot = weight ? scratch_for(SCRATCH_SAMPLE) : NULL;

	if (!slot)
		return 0;
	begin_capture(slot, EVENT_COUNT, state, now_ns);
	fill_usage(&slot->event.usage, task);
	if (settings.kernel_stacks && interrupts_kernel(context))
		capture_own_kernel(slot, context);
	capture_user(context, &on_sample_runtimes, slot, task, state);
	send_count(slot->index, number, weight);
	return 0;
}

static __always_inline uint64_t user_pc_of(struct task_struct *task)
{
	return is_x86() ? ((struct pt_regs___x86 *)bpf_task_pt_regs(task))->ip
			: ((struct pt_regs___arm64 *)bpf_task_pt_regs(task))->pc;
}

/* Returning 1 makes perf write a sample, and so raise its interrupt. */
SEC("perf_event")
int on_overflow(void *context)
{
	const struct bpf_perf_event_data_kern *overflowed = context;
	uint32_t number = bpf_get_attach_cookie(context);
	struct event_tally *tally = bpf_map_lookup_elem(&event_tallies, &number);
	struct overflow *overflow = only_value(&overflows);
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);
	uint64_t period = BPF_CORE_READ(overflowed, data, period), pc = interrupted_pc(context);

	if (!tally || !overflow)
		return 0;
	tally->throttles += BPF_CORE_READ(overflowed, event, hw.interrupts) == PERF_THROTTLED;
	/* User space finds what was not seen from the counter itself. */
	if (state && overflow->is_pending &&
	    (overflow->task != (uint64_t)task || overflow->pc != pc))
		return 1;
	tally->seen += period;
	if (!state)
		return 0;
	uint64_t now_ns = bpf_ktime_get_ns();
	/* The counter keeps to the rate by itself, so only costly stacks are thinned. */
	uint64_t weight = period * draw_weight(&tally->thinning, now_ns, status.interval_ns / 2);

	if (!weight)
		return 0;
	overflow->weights[number % SAMPLED_EVENT_LIMIT] += weight;
	if (overflow->is_pending)
		return 1;
	fill_header(&overflow->header, EVENT_COUNT, state, now_ns);
	overflow->task = (uint64_t)task;
	overflow->pc = pc;
	overflow->user_pc = user_pc_of(task);
	overflow->kernel_bytes = 0;
	if (settings.kernel_stacks && interrupts_kernel(context))
		overflow->kernel_bytes =
			bpf_get_stack(context, overflow->kernel_stack, KERNEL_STACK_BYTES, 0);
	overflow->is_pending = true;
	return 1;
}

/* Yields whether the current thread's user stack is still the one that was interrupted. */
__noinline int begin_overflow_sample(uint32_t slot_index)
{
	struct overflow *overflow = only_value(&overflows);
	struct scratch *slot = scratch_at(slot_index);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!overflow || !slot)
		return false;
	uint64_t now_ns = bpf_ktime_get_ns();
	bool is_there = overflow->task == (uint64_t)task &&
			(overflow->user_pc == user_pc_of(task) ||
			 now_ns - overflow->header.time_ns < IRQ_WORK_DELAY_LIMIT_NS);

	slot->event.header = overflow->header;
	slot->event.header.time_ns = now_ns;
	slot->event.usage = (struct usage){ 0 };
	slot->event.flags = is_there ? 0 : CAPTURE_SKIPPED;
	slot->event.block_bytes = 0;
	struct block *block = next_block(slot);

	if (block && overflow->kernel_bytes > 0 &&
	    !bpf_probe_read_kernel(block + 1, KERNEL_STACK_BYTES, overflow->kernel_stack))
		close_kernel_block(slot, block, overflow->kernel_bytes);
	return is_there;
}

/* It takes the scheduler's slot, whose programs run with interrupts off as this one does. */
SEC("raw_tp")
int on_irq_work(void *context)
{
	struct overflow *overflow = only_value(&overflows);
	struct scratch *slot =
		overflow && overflow->is_pending ? scratch_for(SCRATCH_SCHEDULER) : NULL;

	if (!overflow || !slot)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);

	if (begin_overflow_sample(slot->index) && state)
		capture_user(context, &on_irq_work_runtimes, slot, task, state);
	for (uint32_t number = 0; number < SAMPLED_EVENT_LIMIT; number++) {
		send_count(slot->index, number, overflow->weights[number]);
		overflow->weights[number] = 0;
	}
	overflow->is_pending = false;
	return 0;
}
