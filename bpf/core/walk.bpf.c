/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * A walk over every task in our PID namespace. It finds the targets that no hook has seen, and
 * takes the stacks of those that are waiting, without stopping or waking them.
 */
#include "core/sleeper.h"
#include "core/target.h"

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
}

/* Inlined, its large frame would lie below the copying of a stack; see capture_other_user(). */
static __noinline struct task_state *reconsider_found(struct task_struct *task)
{
	const char *name =
		(const char *)BPF_CORE_READ(task, group_leader) + bpf_core_field_offset(task->comm);

	return reconsider(task, find_lineage(task), process_name_verdicts(task, name));
}

SEC("iter.s/task")
int walk_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || !can_visit(task))
		return 0;
	struct task_state *state = target_state_of(task);
	bool takes_stacks = settings.off_cpu && status.recording;

	/* The child that walks for us is no process to show. */
	if (status.walk_reconsiders && (!takes_stacks || task != bpf_get_current_task_btf()))
		state = reconsider_found(task);
	if (!state || !takes_stacks)
		return 0;
	if (has_user_stack(task, state) && state->runtime.generation != status.runtime_generation)
		learn_runtime(task, state);
	return visit_sleeper(task, state);
}
