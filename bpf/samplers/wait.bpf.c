/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Off-CPU time, within a budget.
 *
 * While a thread and its CPU switch slowly, every wait is sent in detail: its stack as it begins,
 * its waker, and its end. Beyond that, waits are thinned. A wait's length is not known when it
 * begins, and its stack cannot be read when it ends, so the stack is stashed in kernel memory. At
 * the end, the length is added to what the thread is owed, and the stash is sent only if that
 * passes a sampling interval. Each wait is thus sampled in proportion to its length, and the total
 * is exact. Where even stashing costs too much, only one wait in N is stashed, and counts N times.
 * The daemon's waits are all thinned: see sparing.h.
 */
#include "core/wait.h"
#include "core/cost.h"
#include "samplers/sparing.h"
#include "samplers/stash.h"

enum {
	/* Waits in detail: one per this much time, after a burst worth the window. */
	THREAD_DETAIL_COST_NS = 4 * NS_PER_MS,
	CPU_DETAIL_COST_NS = 2 * NS_PER_MS,
	DETAIL_WINDOW_NS = 1000 * NS_PER_MS,
	/* Each CPU may spend its share of this much time on captures at once. */
	COPY_WINDOW_NS = 250 * NS_PER_MS,
	/* If a CPU sends more thinned waits in a period, each stands for twice the time. */
	PERIOD_NS = 50 * NS_PER_MS,
	SENT_PER_PERIOD = 100,
	QUANTUM_SHIFT_LIMIT = 16,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, BUDGET_COUNT);
	__type(key, uint32_t);
	__type(value, struct switch_budget);
} budgets SEC(".maps");

struct runtime_table on_switch_runtimes SEC(".maps"), on_waking_runtimes SEC(".maps");

static __always_inline struct switch_budget *quantum_budget(const struct task_state *state)
{
	uint32_t key = quantum_key(state);

	return bpf_map_lookup_elem(&budgets, &key);
}

static __always_inline uint64_t charge_capture(struct switch_budget *budget, uint64_t begin_ns)
{
	uint64_t cost_ns = bpf_ktime_get_ns() - begin_ns;
	uint64_t divisor = settings.spares_waits ? SPARING_COST_DIVISOR : SWITCH_COST_DIVISOR;

	/* Never so much that one stall of a virtual CPU would keep the next stacks out. */
	spend(&budget->copy_due_ns, begin_ns, at_most(cost_ns * divisor, COPY_WINDOW_NS / 4));
	return cost_ns;
}

enum wait_treatment {
	WAIT_UNCAPTURED,
	WAIT_STASHED,
	WAIT_IN_DETAIL
};

/* Opens the current task's wait. It is a global function, like begin_share(). */
__noinline int open_wait(struct task_state *state, bool is_runnable, uint64_t now_ns,
			 uint64_t cost_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct switch_budget *budget = only_value(&budgets);

	if (!state || !budget)
		return WAIT_UNCAPTURED;
	uint64_t gap_ns = now_ns - budget->last_switch_ns + 1;
	bool is_calm = can_spend(state->detail_due_ns, now_ns, DETAIL_WINDOW_NS);

	budget->last_switch_ns = now_ns;
	state->wait.begin_ns = now_ns;
	state->wait.woken_ns = is_runnable ? now_ns : 0;
	state->wait.reason = wait_reason_of(task, is_runnable);
	state->wait.was_underway = false;
	state->departure_cpu_ns = task->se.sum_exec_runtime;
	state->stash_size = 0;
	state->wait_stride = 1;
	state->capture_ns = 0;
	state->is_settled = false;
	if (settings.spares_waits) {
		if (is_calm)
			spend(&state->detail_due_ns, now_ns, THREAD_DETAIL_COST_NS);
		is_calm |= !is_runnable && blocks_at_new_site(task, state, now_ns);
		gap_ns = mean_gap_ns(budget, gap_ns);
	}
	/* Calm threads may overdraw, so that a storm beside them does not take their stacks. */
	if (is_calm && can_spend(budget->copy_due_ns, now_ns, 2 * COPY_WINDOW_NS)) {
		if (settings.spares_waits ||
		    !can_spend(budget->detail_due_ns, now_ns, DETAIL_WINDOW_NS))
			return WAIT_STASHED;
		return WAIT_IN_DETAIL;
	}
	if ((!settings.spares_waits || now_ns < state->watched_until_ns) &&
	    can_spend(budget->copy_due_ns, now_ns, COPY_WINDOW_NS))
		return WAIT_STASHED;
	/* These draws use at most half of the budget, however many threads share it. */
	uint64_t divisor = settings.spares_waits ? SPARING_DRAW_DIVISOR : 2 * SWITCH_COST_DIVISOR;
	uint32_t stride = at_most(cost_ns * divisor / gap_ns + 1, UINT32_MAX);

	state->wait_stride = bpf_get_prandom_u32() % stride ? 0 : stride;
	return state->wait_stride ? WAIT_STASHED : WAIT_UNCAPTURED;
}

static __always_inline void begin_wait(void *context, struct task_struct *task,
				       struct task_state *state, bool is_runnable, uint64_t now_ns)
{
	uint32_t *cost_ns = &current_depth(state)->switch_cost_ns;
	enum wait_treatment treatment = open_wait(state, is_runnable, now_ns, *cost_ns);
	struct switch_budget *budget = only_value(&budgets);
	struct scratch *slot = scratch_for(SCRATCH_SCHEDULER);

	if (!budget || !slot)
		return;
	if (treatment != WAIT_UNCAPTURED) {
		uint64_t opening_ns = bpf_ktime_get_ns() - now_ns; /* which every wait has */

		begin_capture(slot, EVENT_WAIT_BEGIN, state, now_ns);
		if (treatment == WAIT_IN_DETAIL && settings.kernel_stacks)
			capture_own_kernel(slot, context);
		capture_user(context, &on_switch_runtimes, slot, task, state);
		if (treatment == WAIT_IN_DETAIL) {
			spend(&state->detail_due_ns, now_ns, THREAD_DETAIL_COST_NS);
			spend(&budget->detail_due_ns, now_ns, CPU_DETAIL_COST_NS);
			fill_usage(&slot->event.usage, task);
			slot->event.wait = state->wait;
			if (send_capture(slot, PRIORITY_WAIT, false))
				state->sent_wait_ns = now_ns;
		}
		if (state->sent_wait_ns != now_ns)
			put_in_stash(state, slot);
		uint64_t spent_ns = charge_capture(budget, now_ns);

		learn_cost(cost_ns, spent_ns);
		state->capture_ns = spent_ns - opening_ns;
	}
	if (state->sent_wait_ns == now_ns)
		return;
	budget->thinned_waits++;
	if (!status.waits_pending)
		status.waits_pending = true;
}

/* The time that one sent wait stands for on this CPU. */
static __always_inline uint64_t quantum_ns(struct switch_budget *budget,
					   const struct task_state *state, uint64_t now_ns)
{
	uint64_t intervals =
		SENT_PER_PERIOD * (quantum_key(state) == BUDGET_MAIN ? 1 : IDLE_THRIFT);
	uint64_t period_ns = settings.spares_waits ? intervals * status.interval_ns : PERIOD_NS;

	if (budget->sent_in_period > SENT_PER_PERIOD || now_ns > budget->period_end_ns) {
		if (budget->sent_in_period > SENT_PER_PERIOD)
			budget->quantum_shift += budget->quantum_shift < QUANTUM_SHIFT_LIMIT;
		else if (now_ns > budget->period_end_ns + period_ns)
			budget->quantum_shift = 0;
		else if (budget->sent_in_period < SENT_PER_PERIOD / 4)
			budget->quantum_shift -= budget->quantum_shift > 0;
		budget->sent_in_period = 0;
		budget->period_end_ns = now_ns + period_ns;
	}
	uint64_t quantum = status.interval_ns << budget->quantum_shift;

	if (settings.spares_waits && quantum > status.wait_quantum_ns)
		status.wait_quantum_ns = quantum;
	return quantum;
}

/*
 * How much of a wait to report, such that over many waits the reports add up to their lengths. A
 * short wait gets a whole quantum with a chance in proportion to its length, and otherwise nothing.
 * The waits that it stands for were not captured, so `capture_ns` of its length counts only once.
 */
static __always_inline uint64_t settle(int64_t *owed_ns, uint64_t length_ns, uint64_t capture_ns,
				       uint64_t stride, uint64_t quantum)
{
	if (length_ns >= quantum)
		return length_ns;
	if (settings.spares_waits && stride)
		*owed_ns = random_debt_ns(quantum);
	*owed_ns += (int64_t)(length_ns * stride - at_most(capture_ns, length_ns) * (stride - 1));
	if (!stride || *owed_ns < (int64_t)(quantum / 2))
		return 0;
	uint64_t paid_ns = (*owed_ns + quantum / 2) / quantum * quantum;

	*owed_ns -= (int64_t)paid_ns;
	return paid_ns;
}

static __always_inline uint64_t settle_blocked(struct task_state *state, uint64_t quantum)
{
	return settle(&state->owed_blocked_ns, state->wait.woken_ns - state->wait.begin_ns,
		      state->capture_ns, state->wait_stride, quantum);
}

/*
 * If the wait that has just ended is to be sent, starts its event in the scheduler's slot and
 * returns true. It is a global function so that the verifier checks it only once.
 */
__noinline int begin_share(struct task_state *state, uint64_t now_ns)
{
	struct switch_budget *budget = state ? quantum_budget(state) : NULL;

	if (!budget)
		return false;
	const struct wait *wait = &state->wait;
	uint64_t quantum = quantum_ns(budget, state, now_ns);
	uint64_t blocked_ns =
		state->is_settled ? state->settled_ns : settle_blocked(state, quantum);
	uint64_t runnable_ns = settle(&state->owed_runnable_ns, now_ns - wait->woken_ns,
				      wait->reason == WAIT_CPU ? state->capture_ns : 0,
				      state->wait_stride, quantum);
	struct scratch *slot = blocked_ns || runnable_ns ? scratch_for(SCRATCH_SCHEDULER) : NULL;

	if (!slot)
		return false;
	if (settings.spares_waits && wait->woken_ns - wait->begin_ns >= NOTABLE_WAIT_NS)
		state->watched_until_ns = now_ns + WATCH_NS;
	if (!take_from_stash(state, slot)) {
		slot->event.block_bytes = 0;
		slot->event.flags = CAPTURE_SKIPPED;
	}
	fill_header(&slot->event.header, EVENT_WAIT_SAMPLE, state, now_ns);
	slot->event.wait_sample = (struct wait_sample){ *wait, blocked_ns, runnable_ns };
	budget->sent_in_period++;
	return true;
}

static __always_inline void end_thinned_wait(struct task_struct *task, struct task_state *state,
					     uint64_t now_ns, bool is_off_cpu)
{
	struct scratch *slot = begin_share(state, now_ns) ? scratch_for(SCRATCH_SCHEDULER) : NULL;

	if (!slot)
		return;
	if (state->is_newborn || !has_user_stack(task, state))
		slot->event.flags &= ~CAPTURE_SKIPPED;
	fill_usage(&slot->event.usage, task);
	if (settings.kernel_stacks && is_off_cpu && !state->is_newborn)
		capture_other_kernel(slot, task);
	if (send_capture(slot, PRIORITY_WAIT, false))
		return;
	/* The ring has no room for the stack, but the time need not be lost with it. */
	slot->event.block_bytes = 0;
	slot->event.flags = CAPTURE_SKIPPED;
	if (!send(&slot->event, sizeof(slot->event), PRIORITY_SAMPLE, false))
		count_loss(&status.lost_events, state->tid);
}

/* A walk sends the waits that outlast a quantum, so those must raise it too. */
__noinline int count_walked_wait(struct task_state *state, uint64_t now_ns)
{
	struct switch_budget *budget = state ? quantum_budget(state) : NULL;

	if (budget && now_ns - state->wait.begin_ns >= quantum_ns(budget, state, now_ns))
		budget->sent_in_period++;
	return 0;
}

/* `is_off_cpu` must be a constant. If it is false, the task's kernel stack is no longer the wait's.
 */
static __always_inline void end_wait(struct task_struct *task, struct task_state *state,
				     uint64_t now_ns, bool is_off_cpu)
{
	if (state->wait.begin_ns && !send_wait_end(state, now_ns) && state->wait.begin_ns < now_ns)
		end_thinned_wait(task, state, now_ns, is_off_cpu);
	else if (settings.spares_waits && state->wait.begin_ns)
		count_walked_wait(state, now_ns);
	note_arrival(state, now_ns);
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct task_state *leaving = previous->pid ? target_state_of(previous) : NULL;
	struct task_state *arriving = next->pid ? target_state_of(next) : NULL;

	if (!leaving && !arriving)
		return 0;
	uint64_t now_ns = bpf_ktime_get_ns();
	bool is_runnable = (uint8_t)arguments[0] || !previous->__state;

	if (leaving && leaving->wait.begin_ns)
		end_wait(previous, leaving, missed_arrival_ns(previous, leaving, now_ns), false);
	if (leaving && !(previous->__state & TASK_DEAD) && wants_waits_of(leaving))
		begin_wait(arguments, previous, leaving, is_runnable, now_ns);
	if (arriving)
		end_wait(next, arriving, now_ns, true);
	return 0;
}

/* Settles a notable wait as it is woken, and yields whether it will be sent. */
__noinline int settle_early(struct task_state *state)
{
	struct switch_budget *budget = state ? quantum_budget(state) : NULL;

	if (!budget)
		return false;
	state->is_settled = true;
	state->settled_ns = settle_blocked(state, status.interval_ns << budget->quantum_shift);
	return state->settled_ns != 0;
}

static __always_inline bool deserves_waker(struct task_struct *task, struct task_state *state)
{
	const struct wait *wait = &state->wait;

	return settings.spares_waits && wait->woken_ns - wait->begin_ns >= NOTABLE_WAIT_NS &&
	       wait->woken_ns - task->group_leader->start_time >=
		       UNMARKED_INTERVALS * status.interval_ns &&
	       settle_early(state);
}

SEC("tp_btf/sched_waking")
int on_waking(uint64_t *arguments)
{
	struct task_state *woken = target_state_of((struct task_struct *)arguments[0]);

	if (!woken || !woken->wait.begin_ns || woken->wait.woken_ns)
		return 0;
	woken->wait.woken_ns = bpf_ktime_get_ns();
	if (woken->wait.begin_ns != woken->sent_wait_ns &&
	    !deserves_waker((struct task_struct *)arguments[0], woken))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = target_state_of(task);
	struct switch_budget *budget = only_value(&budgets);
	struct scratch *slot = scratch_for(SCRATCH_SCHEDULER);

	if (!slot || !budget)
		return 0;
	struct waker *waker = &slot->event.waker;

	begin_capture(slot, EVENT_WAKEUP, woken, woken->wait.woken_ns);
	*waker = (struct waker){ id_in_our_namespace(task->group_leader), id_in_our_namespace(task),
				 !task->pid };
	if (waker->tid)
		bpf_core_read(waker->name, sizeof(waker->name), &task->comm);
	/* Only the kernel stack tells an interrupt from the task that it happened to interrupt. */
	capture_own_kernel(slot, arguments);
	if (state && can_spend(budget->copy_due_ns, woken->wait.woken_ns, COPY_WINDOW_NS))
		capture_user(arguments, &on_waking_runtimes, slot, task, state);
	send_capture(slot, PRIORITY_WAIT, false);
	charge_capture(budget, slot->event.header.time_ns);
	return 0;
}
