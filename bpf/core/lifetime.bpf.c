/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Following threads and processes as they fork, exec, rename, change cgroup and exit. */
#include "core/environment.h"
#include "core/runtime.h"
#include "core/target.h"
#include "core/wait.h"

enum {
	SEEN_EXECUTABLE_SLOTS = 1024,
	PATH_BYTES = 1024
};

#define TASK_ARGUMENT(index) ((struct task_struct *)arguments[index])

/* Hashes of the executables that ran lately. */
static uint64_t seen_executables[SEEN_EXECUTABLE_SLOTS] CORE_VARIABLE;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct text_event);
} command_scratch SEC(".maps");

static __always_inline int follow_fork(struct task_struct *parent, struct task_struct *child,
				       bool may_filter)
{
	const struct task_state *inherited = state_of(parent);
	uint8_t lineage = inherited ? inherited->lineage : LINEAGE_NONE;
	uint8_t names = inherited ? inherited->name_verdicts : 0;
	bool wanted = is_wanted(child, lineage | names, may_filter);
	struct task_event event;

	if (!wanted && !lineage && !names)
		return 0;
	/* Our own errands come and go. A child that runs a program is met at its exec. */
	if (inherited && inherited->pid == settings.own_pid && child->pid == child->tgid)
		return 0;
	struct task_state *state = track(child, true);

	if (!state)
		return 0;
	state->lineage = lineage;
	state->name_verdicts = names;
	if (!wanted)
		return 0;
	describe_task(&event, EVENT_FORK, child, state);
	event.parent_pid = id_in_our_namespace(parent->group_leader);
	if (inherited && inherited->is_target) {
		state->cgroup = inherited->cgroup;
		state->executable_pages = inherited->executable_pages;
		state->runtime.process = inherited->runtime.process;
		state->runtime.attributes = inherited->runtime.attributes;
	}
	/* Until the switch hook is attached, nothing would end this wait. */
	if (settings.off_cpu && status.recording) {
		state->wait =
			(struct wait){ 0, event.header.time_ns, event.header.time_ns, WAIT_CPU };
		state->wait_stride = 1;
		state->is_newborn = true;
	}
	announce(&event, state);
	if (state->is_target)
		send_cgroup(child, state);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(const uint64_t *arguments)
{
	return follow_fork(TASK_ARGUMENT(0), TASK_ARGUMENT(1), false);
}

SEC("tp_btf/sched_process_fork")
int on_fork_filtered(const uint64_t *arguments)
{
	return follow_fork(TASK_ARGUMENT(0), TASK_ARGUMENT(1), true);
}

/*
 * An exec renames the task after the old program has gone and before the new one is mapped, which
 * is the moment at which the collector must empty the address space.
 */
static __always_inline void begin_exec(struct task_struct *task, const char *name, bool may_filter)
{
	struct task_state *state = state_of(task);
	uint8_t lineage = state ? state->lineage : LINEAGE_NONE;
	uint8_t names = may_filter ? process_name_verdicts(task, name) : 0;
	uint32_t former_tid = state ? state->tid : 0;
	struct task_event event;

	if (settings.command_pid && id_in_our_namespace(task) == settings.command_pid &&
	    id_in_our_namespace(task->real_parent->group_leader) == settings.own_pid)
		lineage = LINEAGE_INCLUDED;
	bool wanted = is_wanted(task, lineage | names, may_filter);

	state = track(task, wanted || lineage || names);
	if (!state)
		return;
	state->lineage = lineage;
	state->name_verdicts = names;
	state->in_exec = true;
	if (wanted) {
		describe_task(&event, EVENT_EXEC, task, state);
		event.former_tid = former_tid;
		event.exec_count++; /* as the kernel is about to */
		bpf_probe_read_kernel_str(event.name, sizeof(event.name), name);
		announce(&event, state);
	} else if (state->is_target) {
		drop_target(task, state, former_tid);
	}
}

/* The other threads of a process are out of a hook's reach, so a walk sees to them. */
static __always_inline struct task_state *reconsider_process(struct task_struct *task,
							     uint8_t new_name_verdicts)
{
	bool was_target = target_state_of(task);
	struct task_state *state = reconsider(task, LINEAGE_NONE, new_name_verdicts);

	if (was_target != !!state && task->signal->nr_threads > 1)
		status.walk_wanted = true;
	return state;
}

static __always_inline int follow_rename(const uint64_t *arguments, bool may_filter)
{
	struct task_struct *task = TASK_ARGUMENT(0);
	const char *name = NULL;
	struct task_event event;

	bpf_probe_read_kernel(&name, sizeof(name), &arguments[1]);
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) && task == bpf_get_current_task_btf()) {
		begin_exec(task, name, may_filter);
		return 0;
	}
	const struct task_state *state =
		may_filter && settings.glob_count && task->pid == task->tgid
			? reconsider_process(task, name_verdicts(name))
			: target_state_of(task);

	if (!state)
		return 0;
	describe_task(&event, EVENT_RENAME, task, state);
	bpf_probe_read_kernel_str(event.name, sizeof(event.name), name);
	send_or_count(&event.header, sizeof(event), false);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(const uint64_t *arguments)
{
	return follow_rename(arguments, false);
}

SEC("tp_btf/task_rename")
int on_rename_filtered(const uint64_t *arguments)
{
	return follow_rename(arguments, true);
}

/* A runtime always counts as new, as its frames are missed until user space has seen it mapped. */
static __always_inline bool is_new_executable(struct task_struct *task)
{
	uint64_t hash = executable_hash(task);
	uint64_t *slot = &seen_executables[hash % SEEN_EXECUTABLE_SLOTS];
	bool is_new = *slot != hash;

	*slot = hash;
	return is_new || runtime_executables[hash % RUNTIME_EXECUTABLE_SLOTS] == hash;
}

SEC("tp_btf/sched_process_exec")
int on_exec(const uint64_t *arguments)
{
	struct task_struct *task = TASK_ARGUMENT(0);
	const struct linux_binprm *program = (const struct linux_binprm *)arguments[2];
	struct task_state *state = state_of(task);
	struct text_event *event = only_value(&command_scratch);

	if (!state || !event)
		return 0;
	state->in_exec = false;
	state->runtime = (struct task_runtime){ 0 };
	if (!state->is_target)
		return 0;
	send_cgroup(task, state);
	state->has_new_executable = is_new_executable(task);
	fill_header(&event->header, EVENT_COMMAND, state, bpf_ktime_get_ns());
	event->initial_stack_pointer = task->mm->start_stack;
	uint64_t path_size = bpf_probe_read_kernel_str(event->text, PATH_BYTES, program->filename);
	uint64_t size = task->mm->arg_end - task->mm->arg_start;

	PIN(path_size);
	PIN(size);
	if (path_size > PATH_BYTES)
		return 0;
	if (size > EVENT_TEXT_BYTES - PATH_BYTES)
		size = EVENT_TEXT_BYTES - PATH_BYTES;
	bpf_probe_read_user(event->text + path_size, size, (void *)task->mm->arg_start);
	/* A file that we have not seen must be opened while there is still a way to reach it. */
	send_or_count(&event->header, offsetof(struct text_event, text) + path_size + size,
		      state->has_new_executable);
	send_service(task, event);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_change(const uint64_t *arguments)
{
	struct task_struct *task = TASK_ARGUMENT(2);
	struct task_state *state = target_state_of(task);

	if (state)
		send_cgroup(task, state);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_change_filtered(const uint64_t *arguments)
{
	reconsider_process(TASK_ARGUMENT(2), 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(const uint64_t *arguments)
{
	struct task_struct *task = TASK_ARGUMENT(0);
	struct task_state *state = target_state_of(task);
	struct task_event event;

	if (!state)
		return 0;
	end_missed_wait(task, state, bpf_ktime_get_ns());
	describe_task(&event, EVENT_EXIT, task, state);
	send_or_count(&event.header, sizeof(event), false);
	return 0;
}

/* A task runs on after its exit, to free its memory; only now is its CPU time final. */
SEC("tp_btf/sched_process_free")
int on_task_free(const uint64_t *arguments)
{
	struct task_struct *task = TASK_ARGUMENT(0);
	const struct task_state *state = target_state_of(task);

	if (!state)
		return 0;
	struct task_event event = {
		.usage.thread_cpu_ns = task->se.sum_exec_runtime,
		.thread_start_ns = task->start_time,
		.lost_ns = state->lost_ns,
	};

	fill_header(&event.header, EVENT_GONE, state, bpf_ktime_get_ns());
	send_or_count(&event.header, sizeof(event), false);
	return 0;
}
