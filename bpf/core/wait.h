/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The beginning and end of a wait, as several programs see them. */
#pragma once

#include "core/send.h"

enum {
	LONGEST_SWITCH_NS = NS_PER_MS / 10
};

/* The daemon's own waits say nothing, and would be a large part of a quiet server's store. */
static __always_inline bool wants_waits_of(const struct task_state *state)
{
	return !settings.spares_waits || state->pid != settings.own_pid;
}

static __always_inline enum wait_reason wait_reason_of(struct task_struct *task, bool is_runnable)
{
	if (is_runnable)
		return WAIT_CPU;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf covers every size */
	return BPF_CORE_READ_BITFIELD(task, in_iowait) ? WAIT_IO : WAIT_SLEEPING;
}

/* Completes the open wait. If the collector knows of it, tells it so and returns true. */
static __always_inline bool send_wait_end(struct task_state *state, uint64_t now_ns)
{
	struct wait *wait = &state->wait;

	if (wait->woken_ns < wait->begin_ns || wait->woken_ns > now_ns)
		wait->woken_ns = now_ns;
	if (wait->begin_ns != state->sent_wait_ns)
		return false;
	struct wait_end_event event = { .wait = *wait };

	fill_header(&event.header, EVENT_WAIT_END, state, now_ns);
	if (!send(&event, sizeof(event), PRIORITY_ESSENTIAL, false))
		count_loss(&status.lost_events, state->tid);
	return true;
}

static __always_inline void note_arrival(struct task_state *state, uint64_t now_ns)
{
	state->wait.begin_ns = 0;
	state->wait.running_since_ns = now_ns;
	state->is_newborn = false;
}

/*
 * The kernel may skip our hook for a switch, which leaves a running task's wait open. The CPU time
 * that the task has used since then tells when it ended.
 */
static __always_inline uint64_t missed_arrival_ns(struct task_struct *task,
						  const struct task_state *state, uint64_t now_ns)
{
	uint64_t ran_ns = task->se.sum_exec_runtime - state->departure_cpu_ns;

	return ran_ns < now_ns - state->wait.begin_ns ? now_ns - ran_ns : state->wait.begin_ns;
}

/* Ends such a wait from a hook in the running task. A counter's interrupt can come in mid-switch.
 */
static __always_inline void end_missed_wait(struct task_struct *task, struct task_state *state,
					    uint64_t now_ns)
{
	if (!settings.off_cpu || !state->wait.begin_ns ||
	    now_ns - state->wait.begin_ns < LONGEST_SWITCH_NS)
		return;
	uint64_t arrival_ns = missed_arrival_ns(task, state, now_ns);

	if (send_wait_end(state, arrival_ns))
		note_arrival(state, arrival_ns);
}
