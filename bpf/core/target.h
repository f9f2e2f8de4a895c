/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Deciding which tasks are targets, and telling the collector. This happens only when something
 * changes, so that a sample or a context switch needs no more than the stored answer.
 */
#pragma once

#include "core/cgroup.h"

enum {
	ANCESTOR_LIMIT = 256,
	MATCHED_NAME_BYTES = 128
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, uint32_t);
	__type(value, uint8_t);
} pid_filters SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, uint32_t);
	__type(value, struct glob);
} globs SEC(".maps") __weak;

struct match {
	const char *name; /* in kernel memory */
	const struct glob *glob;
	uint64_t positions;
	uint64_t verdicts;
};

/* Hides a value from the verifier, which would otherwise follow every value that it can take. */
static __always_inline void forget_value(uint64_t *value)
{
	uint64_t copy = *value;

	bpf_probe_read_kernel(value, sizeof(*value), &copy);
}

static long match_byte(uint32_t index, struct match *match)
{
	const struct glob *glob = match->glob;
	uint8_t byte = 0;

	bpf_probe_read_kernel(&byte, 1, match->name + index);
	if (!byte || !glob)
		return 1;
	match->positions = glob_step(glob, match->positions, byte);
	forget_value(&match->positions);
	return 0;
}

static long match_glob(uint32_t index, struct match *outer)
{
	uint32_t key = index;
	struct match match = { outer->name, bpf_map_lookup_elem(&globs, &key), 1 };

	if (!match.glob)
		return 1;
	bpf_loop(MATCHED_NAME_BYTES, match_byte, &match, 0);
	if (match.positions & match.glob->final)
		outer->verdicts |= match.glob->verdict;
	forget_value(&outer->verdicts);
	return 0;
}

static __always_inline uint8_t name_verdicts(const char *name)
{
	struct match match = { .name = name };

	if (settings.glob_count && name)
		bpf_loop(settings.glob_count, match_glob, &match, 0);
	return match.verdicts;
}

/* The kernel cuts a task's name short, so the name of the executable's file counts as well. */
static __always_inline uint8_t process_name_verdicts(struct task_struct *task, const char *name)
{
	return name_verdicts(name) | name_verdicts((const char *)BPF_CORE_READ(
					     task, mm, exe_file, f_path.dentry, d_name.name));
}

struct ancestry {
	struct task_struct *task;
	uint64_t lineage;
};

static long judge_ancestor(uint32_t index, struct ancestry *ancestry)
{
	struct task_struct *task = ancestry->task;
	uint32_t pid = id_in_our_namespace(BPF_CORE_READ(task, group_leader));
	const uint8_t *verdict = bpf_map_lookup_elem(&pid_filters, &pid);

	if (verdict)
		ancestry->lineage = *verdict;
	ancestry->task = BPF_CORE_READ(task, real_parent);
	return verdict || !pid;
}

/* The verdict on the nearest ancestor that a pid filter names. */
static __always_inline enum lineage find_lineage(struct task_struct *task)
{
	struct ancestry ancestry = { 0 };

	/* A plain copy of the pointer, so that its type is the same in every step. */
	bpf_probe_read_kernel(&ancestry.task, sizeof(ancestry.task), &task);
	if (settings.has_pid_filters)
		bpf_loop(ANCESTOR_LIMIT, judge_ancestor, &ancestry, 0);
	return ancestry.lineage;
}

/*
 * `may_filter` must be a constant, false in the programs that are loaded when no name or cgroup
 * picks targets. Code that a setting turns off still takes the verifier's time.
 */
static __always_inline bool is_wanted(struct task_struct *task, uint8_t verdicts, bool may_filter)
{
	if (settings.all)
		verdicts |= VERDICT_INCLUDE;
	if (may_filter && settings.cgroup_pattern_count)
		verdicts |= cgroup_verdicts(task);
	return verdicts == VERDICT_INCLUDE;
}

static __always_inline void describe_task(struct task_event *event, enum event_kind kind,
					  struct task_struct *task, const struct task_state *state)
{
	*event = (struct task_event){
		.thread_start_ns = task->start_time,
		.process_start_ns = task->group_leader->start_time,
		.running_since_ns = state->wait.running_since_ns,
		.exec_count = task->self_exec_id,
		.initial_stack_pointer = task->flags & PF_KTHREAD ? 0 : task->mm->start_stack,
		.parent_pid = id_in_our_namespace(task->real_parent->group_leader),
		.former_tid = state->tid,
		.exit_code = task->exit_code,
		.is_oom_victim = kind == EVENT_EXIT && task->signal->oom_mm,
	};
	fill_header(&event->header, kind, state, bpf_ktime_get_ns());
	fill_usage(&event->usage, task);
	bpf_core_read(event->name, sizeof(event->name), &task->comm);
}

/* The task's state, with its ids up to date; NULL if there is no reason to keep one. */
static __always_inline struct task_state *track(struct task_struct *task, bool is_needed)
{
	uint32_t tid = id_in_our_namespace(task);

	if (!tid)
		return NULL;
	struct task_state *state = bpf_task_storage_get(
		&tasks, task, NULL, is_needed ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);

	if (state) {
		state->tid = tid;
		state->pid = id_in_our_namespace(task->group_leader);
	} else if (is_needed) {
		status.walk_wanted = true;
	}
	return state;
}

/* A task is a target only once the collector knows it; if the ring is full, a walk tries again. */
static __always_inline void announce(struct task_event *event, struct task_state *state)
{
	bool is_urgent = settings.has_urgent_forks && event->header.pid == event->header.tid;

	state->is_target = send_or_count(&event->header, sizeof(*event), is_urgent);
	if (!state->is_target)
		status.walk_wanted = true;
}

static __always_inline void drop_target(struct task_struct *task, struct task_state *state,
					uint32_t tid)
{
	struct task_event event;

	describe_task(&event, EVENT_DROPPED, task, state);
	event.header.tid = tid;
	send_or_count(&event.header, sizeof(event), false);
	state->is_target = false;
	state->cgroup = 0;
	state->wait.begin_ns = 0;
}

/* Decides again for a task that already exists. Returns its state if it is a target. */
static __always_inline struct task_state *reconsider(struct task_struct *task, uint8_t lineage,
						     uint8_t new_name_verdicts)
{
	struct task_state *state = state_of(task);
	uint8_t names = new_name_verdicts | (state ? state->name_verdicts : 0);

	if (state && state->lineage)
		lineage = state->lineage;
	bool wanted = is_wanted(task, lineage | names, true);

	state = track(task, wanted || lineage || names);
	if (!state)
		return NULL;
	state->lineage = lineage;
	state->name_verdicts = names;
	if (wanted && !state->is_target) {
		struct task_event event;

		describe_task(&event, EVENT_FOUND, task, state);
		announce(&event, state);
	} else if (!wanted && state->is_target) {
		drop_target(task, state, state->tid);
	}
	if (!state->is_target)
		return NULL;
	send_cgroup(task, state);
	return state;
}
