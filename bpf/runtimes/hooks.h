/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The programs of a runtime's object. One file of the runtime includes this, and defines
 * capture_frames() as core/sleeper.h declares it.
 *
 * Each program has the name of one of the core's, and is loaded only if that is. The walk is run
 * after the core's, and the others are the targets of its tail calls; see core/runtime.h. Maps that
 * have the core's names are the core's, and so are the variables and constant data: a runtime
 * can have none of its own, only maps.
 */
#pragma once

#include "core/sleeper.h"

static __always_inline int capture_current_frames(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);
	struct scratch *slot = state ? scratch_at(state->runtime.slot) : NULL;

	if (!slot)
		return 0;
	capture_frames(slot, task, state, false);
	state->runtime.is_new = false;
	return 0;
}

#define DEFINE_HOOK(section, name)               \
	SEC(section) int name(void)              \
	{                                        \
		return capture_current_frames(); \
	}

DEFINE_HOOK("perf_event", on_sample)
DEFINE_HOOK("tp_btf/sched_switch", on_switch)
DEFINE_HOOK("tp_btf/sched_waking", on_waking)
DEFINE_HOOK("raw_tp", on_irq_work)
DEFINE_HOOK("uprobe", on_uprobe)
DEFINE_HOOK("uprobe", on_allocator)
DEFINE_HOOK("uprobe", on_allocator_session)
DEFINE_HOOK("usdt", on_usdt)
DEFINE_HOOK("tracepoint", on_tracepoint)

/* A program that sleeps can make no tail call, so a runtime takes its sleepers' whole stacks. */
SEC("iter.s/task")
int walk_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_state *state = task && can_visit(task) ? target_state_of(task) : NULL;

	return state ? visit_sleeper(task, state) : 0;
}
